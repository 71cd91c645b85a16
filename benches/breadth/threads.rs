//! What threads can do besides one long run.

use crate::trial::Trial;
use graph_runtime::prelude::*;

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Tally {
    #[reducer(sum)]
    done: usize,
    goal: usize,
}

fn one(_: &Tally) -> Update![Tally: done] {
    Tally::update().done(1)
}

graph! { Count<Tally> {
    node one;
    START -> one -> match |tally| tally.done < tally.goal { true => one, false => END };
} }

/// `n` runs of three steps, one after another, each on a new thread if there is a backend.
pub async fn short_runs(trial: &mut Trial, n: usize) {
    let graph = Count::new();
    while trial.wants_more() {
        let threads: Vec<_> = (0..n)
            .map(|_| trial.has_backend().then(|| trial.new_thread(&graph)))
            .collect();
        let all = async {
            for thread in &threads {
                let end = match thread {
                    Some(thread) => thread.invoke(Tally::update().goal(3)).await.unwrap().done(),
                    None => graph.invoke(Tally::update().goal(3)).await.ok(),
                };
                assert_eq!(end.unwrap().done, 3);
            }
        };
        trial.time(all).await;
    }
}

/// `n` times, forks a thread of ten steps from the snapshot before its last, and runs to the end.
pub async fn forks(trial: &mut Trial, n: usize) {
    while trial.wants_more() {
        let thread = trial.new_thread(&Count::new());
        thread
            .invoke(Tally::update().goal(10))
            .await
            .unwrap()
            .done()
            .unwrap();
        let all = async {
            for _ in 0..n {
                let before = thread.state().await.unwrap().parent.unwrap();
                assert_eq!(
                    thread
                        .at(before)
                        .resume([])
                        .await
                        .unwrap()
                        .done()
                        .unwrap()
                        .done,
                    10
                );
            }
        };
        trial.time(all).await;
    }
}

async fn ask(number: usize, _: &Tally, cx: &Context) -> Result<Update![Tally: done]> {
    Ok(Tally::update().done(cx.interrupt(number).await?))
}

graph! { Ask<Tally> { node ask; START -> send(|tally| 0..tally.goal) -> ask -> END; } }

/// `n` sent tasks each ask a question, and one call answers them all.
pub async fn questions(trial: &mut Trial, n: usize) {
    while trial.wants_more() {
        let thread = trial.new_thread(&Ask::new());
        let both_calls = async {
            let pause = thread
                .invoke(Tally::update().goal(n))
                .await
                .unwrap()
                .paused()
                .unwrap();
            thread
                .resume(
                    pause
                        .interrupts
                        .iter()
                        .map(|asked| asked.answer(&asked.question)),
                )
                .await
        };
        assert_eq!(
            trial.time(both_calls).await.unwrap().done().unwrap().done,
            (0..n).sum::<usize>()
        );
        thread.delete().await.unwrap();
    }
}

/// Reads every snapshot of a thread of `n` steps.
pub async fn history(trial: &mut Trial, n: usize) {
    let thread = trial.new_thread(&Count::new());
    thread
        .saving_on_exit()
        .invoke(Tally::update().goal(n))
        .await
        .unwrap()
        .done()
        .unwrap();
    while trial.wants_more() {
        let snapshots = trial.time(thread.history().page(usize::MAX)).await.unwrap();
        assert!(
            snapshots
                .iter()
                .map(|snapshot| snapshot.values.done)
                .eq((0..=n).rev())
        );
    }
}
