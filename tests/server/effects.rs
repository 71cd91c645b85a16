//! A run that is taken up after a crash repeats no effect, and a cancel waits for those that cannot be stopped.

use crate::graphs::with;
use crate::site::{Database, Site};
use graph_runtime::model::{Scripted, call};
use graph_runtime::prelude::*;
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(State, Clone, Default)]
struct Bill {
    #[reducer(sum)]
    charges: u32,
}

#[derive(Clone, Default)]
struct Bank {
    keys: Arc<Mutex<Vec<String>>>,
    /// Whether a run gets stuck after its second charge.
    hangs: bool,
    uses_once: bool,
}

async fn charge(bill: &Bill, cx: &Context<Bank>) -> Result<Update![Bill: charges]> {
    if cx.hangs && bill.charges == 2 {
        cx.keys.lock().unwrap().push("stuck".into());
        return std::future::pending().await;
    }
    let effect = async {
        cx.keys.lock().unwrap().push(cx.idempotency_key());
        Ok(())
    };
    if cx.uses_once {
        cx.once("charge", effect).await?
    } else {
        effect.await?
    }
    Ok(Bill::update().charges(1))
}

graph! { Charges<Bill, Bank> { node a = charge, b = charge, c = charge; START -> a -> b -> c -> END; } }

async fn eventually(holds: impl Fn() -> bool) {
    while !holds() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// The keys of all charges, when a second server takes up what a kill after the second charge would leave.
async fn keys_after_a_crash(options: serde_json::Value, uses_once: bool) -> Vec<String> {
    let folders = [(); 2].map(|()| Arc::new(tempfile::tempdir().unwrap()));
    let bank = Bank {
        uses_once,
        ..Bank::default()
    };
    let serve = async |folder: &Arc<tempfile::TempDir>, hangs| {
        let graph = Charges::new(Bank {
            hangs,
            ..bank.clone()
        });
        Site::start(
            Database::Sqlite(folder.clone())
                .server()
                .await
                .graph("bill", async move |_| Ok(graph)),
        )
        .await
    };
    let first = serve(&folders[0], true).await;
    let _waiting = first
        .send(
            "POST /runs/wait",
            with(json!({"assistant_id": "bill", "input": {}}), options),
        )
        .await;
    eventually(|| {
        bank.keys
            .lock()
            .unwrap()
            .pop_if(|key| key == "stuck")
            .is_some()
    })
    .await;
    let [from, to] = folders
        .each_ref()
        .map(|folder| folder.path().join("test.db"));
    rusqlite::Connection::open(from)
        .unwrap()
        .execute("VACUUM INTO ?", [to.to_str()])
        .unwrap();

    let _second = serve(&folders[1], false).await;
    eventually(|| HashSet::<_>::from_iter(bank.keys.lock().unwrap().clone()).len() >= 3).await;
    bank.keys.lock().unwrap().clone()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_run_that_is_taken_up_again_keeps_its_results_and_keys() {
    let on_exit = || json!({"durability": "exit"});
    let (default, default_bare, exit, exit_bare) = tokio::join!(
        keys_after_a_crash(json!({}), true),
        keys_after_a_crash(json!({}), false),
        keys_after_a_crash(on_exit(), true),
        keys_after_a_crash(on_exit(), false),
    );
    assert_eq!([default.len(), default_bare.len(), exit.len()], [3, 3, 3]);
    assert_eq!((exit_bare.len(), &exit_bare[..2]), (5, &exit_bare[2..4]));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_cancel_is_answered_when_a_blocking_tool_has_ended() {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    static MAY_END: AtomicBool = AtomicBool::new(false);
    #[tool]
    fn transfer() -> &'static str {
        HAS_BEGUN.store(true, SeqCst);
        while !MAY_END.load(SeqCst) {
            std::thread::sleep(Duration::from_millis(1));
        }
        "transferred"
    }
    let agent = Agent::new(
        Scripted::new([call("transfer", "{}")]),
        ToolNode::new(tools![transfer]).unwrap(),
    );
    let site = Site::start(
        crate::graphs::memory()
            .server()
            .await
            .graph("agent", async move |_| Ok(ReAct::new(agent))),
    )
    .await;
    let request =
        json!({"assistant_id": "agent", "input": {"messages": "Go"}, "if_not_exists": "create"});
    let cancel = format!("{}/cancel", crate::graphs::background(&site, request).await);
    eventually(|| HAS_BEGUN.load(SeqCst)).await;

    let mut cancelled = Box::pin(site.post(&cancel, json!(null)));
    let returned_early = tokio::time::timeout(Duration::from_secs(1), &mut cancelled)
        .await
        .is_ok();
    let status = site.get("/threads/t").await["status"].clone();
    MAY_END.store(true, SeqCst);
    assert_eq!((returned_early, status), (false, json!("busy")));
    cancelled.await;
    let ended = site
        .post(
            "/threads/t/runs/wait",
            json!({"assistant_id": "agent", "command": {"goto": "__end__"}}),
        )
        .await;
    assert_eq!(ended["messages"][2]["content"], "transferred");
}
