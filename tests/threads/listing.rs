use crate::nodes::*;
use graph_runtime::checkpoint::{Checkpointer, Owner, StorageError, ThreadQuery};

on_every_backend!(
    threads_are_listed_by_status_and_metadata,
    metadata_can_come_before_the_first_run,
    metadata_is_merged_while_the_thread_is_owned,
    an_id_is_only_text,
    the_store_is_shared_between_threads,
);

async fn threads_are_listed_by_status_and_metadata(db: Database) {
    let graph = Approval::new(Calls::default()).with_checkpointer(db.open().await);
    for number in 0..6 {
        let thread = graph.thread(number.to_string());
        let pause = paused(thread.invoke(Trace::update()).await);
        thread.set_metadata([("parity", number % 2)]).await.unwrap();
        if number < 2 {
            done(thread.resume(yes(&pause)).await);
        }
    }
    let list = async |query: ThreadQuery| {
        let page = graph.threads(&query).await.unwrap();
        (
            page.threads
                .into_iter()
                .map(|thread| thread.id)
                .collect::<String>(),
            page.next,
        )
    };
    let waiting = || ThreadQuery::new().status(Status::Paused);
    assert_eq!(list(ThreadQuery::new().status(Status::Done)).await.0, "10");
    assert_eq!(list(waiting().metadata("parity", 1)).await.0, "53");
    let (first, cursor) = list(waiting().limit(3)).await;
    assert_eq!(
        (&*first, list(waiting().after(cursor.unwrap())).await),
        ("543", ("2".into(), None))
    );
}

async fn metadata_can_come_before_the_first_run(db: Database) {
    let thread = db.thread(&Line::new(Calls::default())).await;
    thread.set_metadata([("user", "ada")]).await.unwrap();
    assert_eq!(status(&thread).await, Status::Done, "it has no work left");
    thread.prune(1).await.unwrap();
    assert_fails!(thread.resume([]).await, RunError::ThreadNotFound { .. });
    done(thread.invoke(Trace::update()).await);
    assert_eq!(
        thread.info().await.unwrap().unwrap().metadata["user"],
        "ada"
    );
}

async fn metadata_is_merged_while_the_thread_is_owned(db: Database) {
    let handle = db.open().await;
    let thread = handle.thread(&Line::new(Calls::default()), "t");
    thread
        .set_metadata([("user", "ada"), ("mood", "calm")])
        .await
        .unwrap();
    handle.claim("t", Owner::random(), false).await.unwrap();
    thread
        .set_metadata([("title", json!("Tea")), ("mood", json!(null))])
        .await
        .unwrap();
    let info = thread.info().await.unwrap().unwrap();
    assert_eq!(
        (info.status, json!(info.metadata)),
        (Status::Running, json!({"user": "ada", "title": "Tea"}))
    );
}

async fn an_id_is_only_text(db: Database) {
    let (graph, handle) = (Line::new(Calls::default()), db.open().await);
    for id in ["", "%", "'; --", "대화"] {
        assert_eq!(
            done(handle.thread(&graph, id).invoke(Trace::update()).await)
                .log
                .len(),
            3
        );
    }
    for id in ["a\0b".to_owned(), "x".repeat(2000)] {
        let thread = handle.thread(&graph, &id);
        assert_fails!(
            thread.invoke(Trace::update()).await,
            RunError::Storage(StorageError::InvalidId(_))
        );
        assert_fails!(
            thread.state().await,
            RunError::Storage(StorageError::InvalidId(_))
        );
        assert_fails!(
            thread.info().await,
            RunError::Storage(StorageError::InvalidId(_))
        );
    }
}

async fn the_store_is_shared_between_threads(db: Database) {
    async fn greet(_: &Trace, cx: &Context) -> Result<Update![Trace: note]> {
        let before = cx.store()?.get::<String>(["visitors"], "last").await?;
        cx.store()?
            .put(["visitors"], "last", &cx.thread_id())
            .await?;
        Ok(Trace::update().note(before.map(|item| item.value).unwrap_or_default()))
    }
    graph! { Greet<Trace> { node greet; START -> greet -> END; } }
    for (id, before) in [("one", ""), ("other", "one")] {
        let thread = db
            .open()
            .await
            .thread(&Greet::new().with_store(db.store().await), id);
        assert_eq!(done(thread.invoke(Trace::update()).await).note, before);
    }
    let storeless = db.thread(&Greet::new()).await.invoke(Trace::update()).await;
    assert!(storeless.unwrap_err().to_string().contains("with_store"));
}
