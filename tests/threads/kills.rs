//! A process that runs a thread is killed again and again.

use crate::database::tell;
use crate::nodes::*;
use graph_runtime::Thread;
use graph_runtime::checkpoint::StorageError;
use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

on_disk!(
    two_hundred_kills_lose_nothing_and_repeat_no_committed_task,
    a_kill_amid_shared_commits_loses_no_confirmed_step
);

const KILLS: usize = 200;
const SIDE_BY_SIDE: u64 = 8;
const SIGKILL: i32 = 9;

/// Is told the label of each task and effect as it starts. The label is in its result, so it is stored if
/// and only if that result is.
struct Witness(Box<dyn Fn(&str) + Send + Sync>);

fn label(name: impl std::fmt::Display, state: &Trace, cx: &Context<Witness>) -> String {
    let label = format!("<{name} of round {}>", state.total);
    cx.0(&label);
    label
}

async fn task(state: &Trace, cx: &Context<Witness>) -> Update![Trace: log] {
    let label = label(cx.task(), state, cx);
    tokio::time::sleep(Duration::from_millis(cx.task().index as u64)).await;
    Trace::update().log([label])
}

async fn worker(item: u64, state: &Trace, cx: &Context<Witness>) -> Update![Trace: log] {
    let label = label(item, state, cx);
    tokio::time::sleep(Duration::from_millis(item)).await;
    Trace::update().log([label])
}

async fn pay(state: &Trace, cx: &Context<Witness>) -> Logged {
    let receipt = cx
        .once("charge", async { Ok(label("charge", state, cx)) })
        .await?;
    let answer = cx.interrupt(state.total).await?;
    Ok(Trace::update().log([receipt, answer, label("pay", state, cx)]))
}

fn joined(state: &Trace, cx: &Context<Witness>) -> Update![Trace: log, total] {
    Trace::update().log([label("joined", state, cx)]).total(1)
}

graph! { Checkout<Trace, Witness> {
    node price = task, stock = task, pay, ship = task;
    START -> [price, stock] -> pay -> ship -> END;
} }

graph! { Rounds<Trace, Witness> {
    node plan = task, short = task, long = task, worker, checkout = graph Checkout, joined;
    START -> plan -> [short, long];
    long -> send(|_| [1u64, 2, 3]) -> worker -> checkout;
    [short, checkout] -> joined;
    joined -> match |state| state.total < 2 { true => plan, false => END };
} }

/// What a server does with a thread in any condition.
async fn see_through(thread: Thread<Rounds>) -> Result<Trace, RunError> {
    loop {
        let result = match thread.resume([]).await {
            Err(RunError::ThreadNotFound { .. }) => {
                thread.invoke(Trace::update().log(["input"])).await
            }
            Ok(Outcome::Paused(pause)) => thread.resume(yes(&pause)).await,
            other => other,
        };
        match result {
            // The children's lease is so short that a busy machine can let it run out.
            Ok(_) | Err(RunError::Storage(StorageError::ClaimLost)) => {}
            Err(RunError::Finished { .. }) => return Ok(thread.state().await?.values),
            Err(error) => return Err(error),
        }
    }
}

fn silent() -> Rounds {
    Rounds::new(Witness(Box::new(|_| {})))
}

async fn two_hundred_kills_lose_nothing_and_repeat_no_committed_task(db: Database) {
    if let Some(id) = db.role() {
        let handle = db.with_lease_ms(100).open().await;
        tell("connected");
        see_through(
            handle
                .thread(&Rounds::new(Witness(Box::new(tell))), &id)
                .queued(),
        )
        .await
        .unwrap();
        return;
    }
    let handle = db.open().await;
    let undisturbed = see_through(handle.thread(&silent(), "undisturbed"))
        .await
        .unwrap();
    assert_eq!(undisturbed.log.len(), 27);

    let trials = async |seed: u64| {
        let (mut random, mut kills_left) = (
            fastrand::Rng::with_seed(seed),
            KILLS / SIDE_BY_SIDE as usize,
        );
        while kills_left > 0 {
            let id = format!("seed {seed}, {kills_left} kills left");
            let thread = handle.thread(&silent(), &id);
            loop {
                let exists = thread.info().await.unwrap().is_some();
                let stored = if exists {
                    Some(handle.contents(&id).await)
                } else {
                    None
                };
                let kill_at = (kills_left > 0).then(|| (random.usize(..7), random.u64(..4000)));
                let (started, was_killed) = one_life(&db, &id, kill_at).await;
                for label in started.iter().filter(|label| label.starts_with('<')) {
                    assert!(
                        !stored.as_ref().is_some_and(|stored| stored.hold(label)),
                        "{id}: {label} ran again"
                    );
                }
                if !was_killed {
                    break;
                }
                kills_left -= 1;
            }
            assert_eq!(thread.state().await.unwrap().values, undisturbed, "{id}");
        }
    };
    futures::future::join_all((0..SIDE_BY_SIDE).map(trials)).await;
}

/// Tells that the steps before it were confirmed.
fn count(state: &Trace, cx: &Context<String>) -> Update![Trace: log, total] {
    tell(&format!("{} {}", **cx, state.total));
    Trace::update().log([state.total.to_string()]).total(1)
}

graph! { Endless<Trace, String> { node count; START -> count -> match |_| true { true => count, false => END }; } }

/// Each life of the child has many new threads, whose steps take no time. So it is nearly always in a shared commit.
async fn a_kill_amid_shared_commits_loses_no_confirmed_step(db: Database) {
    const LIVES: usize = 20;
    const THREADS: usize = 32;
    let handle = db.open().await;
    let thread = |id: &str| handle.thread(&Endless::new(id.to_owned()), id);
    if let Some(life) = db.role() {
        let run = async |number| {
            thread(&format!("{life}-{number}"))
                .invoke(Trace::update())
                .await
        };
        futures::future::join_all((0..THREADS).map(run)).await;
        return;
    }
    let mut random = fastrand::Rng::with_seed(1);
    for life in 0..LIVES {
        let kill_at = (random.usize(THREADS..5 * THREADS), random.u64(..2000));
        let (heard, was_killed) = one_life(&db, &life.to_string(), Some(kill_at)).await;
        assert!(was_killed);
        let confirmed: HashMap<_, _> = heard
            .iter()
            .filter_map(|message| message.split_once(' '))
            .collect();
        for (id, steps) in confirmed {
            let Trace { log, total, .. } = thread(id).state().await.unwrap().values;
            assert!(
                total >= steps.parse().unwrap(),
                "{id}: {steps} were confirmed, and {total} are stored"
            );
            assert_eq!(
                log,
                Vec::from_iter((0..total).map(|step| step.to_string())),
                "{id}"
            );
        }
    }
}

/// Runs a child, and kills it some microseconds after one of its messages. Returns them all.
async fn one_life(db: &Database, id: &str, kill_at: Option<(usize, u64)>) -> (Vec<String>, bool) {
    let (mut child, mut heard) = (db.spawn(id), Vec::new());
    while let Some(message) = child.hear().await {
        if let Some((_, delay)) = kill_at.filter(|(after, _)| *after == heard.len()) {
            std::thread::sleep(Duration::from_micros(delay));
            child.process.start_kill().unwrap();
        }
        heard.push(message);
    }
    let status = child.process.wait().await.unwrap();
    assert!(
        status.success() || status.signal() == Some(SIGKILL),
        "{id}: {status}"
    );
    (heard, !status.success())
}

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_commit_loses_nothing_and_repeats_no_committed_task() {
    let handle = Database::memory().open().await;
    let undisturbed = see_through(handle.thread(&silent(), "undisturbed"))
        .await
        .unwrap();
    for commits in 2.. {
        let id = commits.to_string();
        if see_through(
            handle
                .afresh()
                .crashing_after(commits)
                .thread(&silent(), &id),
        )
        .await
        .is_ok()
        {
            return assert!(commits > 20);
        }
        let stored = handle.contents(&id).await;
        let strict = Witness(Box::new(move |label| {
            assert!(!stored.hold(label), "{label} ran again")
        }));
        assert_eq!(
            see_through(handle.afresh().thread(&Rounds::new(strict), &id))
                .await
                .unwrap(),
            undisturbed
        );
    }
}
