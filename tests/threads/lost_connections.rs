use crate::nodes::*;
use crate::postgres::{fresh_url, pooled};
use crate::proxy::Proxy;
use std::time::Duration;

async fn approve(url: &str, id: &str) {
    let calls = Calls::default();
    let thread = Approval::new(calls.clone())
        .with_checkpointer(Postgres::connect(url).await.unwrap())
        .thread(id);
    let pause = paused(thread.invoke(Trace::update()).await);
    assert_eq!(
        done(thread.resume(yes(&pause)).await).log,
        ["draft", "ask=yes", "send_it"]
    );
    assert_eq!(calls.all(), ["draft", "ask", "ask", "send_it"]);
    assert_eq!(
        snapshots(&thread)
            .await
            .iter()
            .map(|snapshot| snapshot.step)
            .collect::<Vec<_>>(),
        [3, 2, 1, 0]
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn no_step_is_stored_twice_when_the_answer_to_a_commit_is_lost() {
    let url = fresh_url().await;
    Postgres::connect(&url).await.unwrap();
    let proxy = Proxy::start(&url).await;
    // Each is first sent with another commit: the input, a step, the pause, the answer and the next step.
    for text in ["commit", "ask", "ask?", "answered", "ask=yes"] {
        let outage = async {
            proxy.go_down_after(text).await.unwrap();
            tokio::time::sleep(Duration::from_millis(20)).await;
            proxy.set_up(true);
        };
        let id = text.len().to_string();
        let both = futures::future::join(outage, approve(&proxy.url, &id));
        tokio::time::timeout(Duration::from_secs(60), both)
            .await
            .expect(text);
    }
}

#[tokio::test]
#[ignore = "needs PgBouncer: set GRAPH_TEST_PGBOUNCER"]
async fn threads_work_through_a_transaction_pooler() {
    approve(&pooled(&fresh_url().await), THREAD).await;
}
