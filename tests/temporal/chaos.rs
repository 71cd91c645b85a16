//! Many threads run while three workers are killed, stopped and continued, and Temporal is restarted.

use crate::cluster::*;
use crate::dev_server::DevServer;
use crate::graphs::*;
use crate::process::{Process, STOPPING};
use futures::future::join_all;
use futures::{StreamExt, stream};
use graph_runtime::prelude::*;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

const THREADS: usize = 300;
/// Enough to keep every slot busy, and few enough for the dev server on a busy machine.
const AT_ONCE: usize = 60;
/// Plan, three picks, approve and ship.
const TASKS: usize = THREADS * 6;

/// Takes a local or a remote thread through its question to its end. Gives the output and the history.
macro_rules! see_through {
    ($thread:expr, $name:expr) => {{
        let (thread, name) = ($thread, $name);
        let pause = thread
            .invoke(job(name, Plan::Pass))
            .await
            .unwrap()
            .paused()
            .unwrap();
        let answer = pause.interrupts[0].answer(format!("yes to {name}"));
        let output = thread.resume([answer]).await.unwrap().done().unwrap();
        let history = thread.history().page(100).await.unwrap();
        assert_eq!(history[0].values, output);
        let plain = |snapshot: graph_runtime::Snapshot<Job>| {
            (
                snapshot.origin,
                snapshot.next,
                Job {
                    attempts: Vec::new(),
                    ..snapshot.values
                },
            )
        };
        (output, history.into_iter().map(plain).collect::<Vec<_>>())
    }};
}

scenario!(
    #[patience = 4]
    async fn three_hundred_threads_end_as_if_undisturbed_and_repeat_no_committed_task() {
        let mut temporal = DevServer::new().await;
        let cluster = Cluster::at(Address {
            temporal: temporal.address.clone(),
            ..Address::new(SHORT_LEASE).await
        })
        .await;
        let names: Vec<_> = (0..THREADS)
            .map(|number| format!("thread-{number}"))
            .collect();

        let run = async |name: &String| {
            see_through!(cluster.client.thread::<Orders>("orders", name), name)
        };
        let runs = stream::iter(&names)
            .map(run)
            .buffered(AT_ONCE)
            .collect::<Vec<_>>();
        let (ends, workers) = tokio::join!(runs, disturb(&cluster, &mut temporal));
        join_all(workers.into_iter().map(Process::kill)).await;

        let local = Orders::new(Deps::silent()).with_checkpointer(InMemory::new());
        let undisturbed = join_all(
            names
                .iter()
                .map(async |name| see_through!(local.thread(name), name)),
        )
        .await;
        for ((_, history), (_, expected)) in ends.iter().zip(undisturbed) {
            assert_eq!(*history, expected);
        }

        // Had a task run again after its commit, a later attempt than the one in the state would have started it.
        let committed: HashMap<_, _> = ends
            .iter()
            .flat_map(|(job, _)| job.log.iter().zip(&job.attempts))
            .collect();
        let sightings: Vec<_> = cluster
            .witness
            .all()
            .into_iter()
            .filter(|seen| seen.label != STOPPING)
            .collect();
        let mut distinct = HashSet::new();
        for seen in &sightings {
            assert!(
                seen.attempt <= *committed[&seen.label],
                "{seen:?} ran after its commit"
            );
            assert!(
                distinct.insert((&seen.label, seen.attempt)),
                "{seen:?} ran twice in one attempt"
            );
        }
        assert_eq!(committed.len(), TASKS);
        assert!(sightings.len() > TASKS, "no task was ever cut short");
    }
);

/// Spreads the blows over the work by its progress, so that they land however fast the machine is.
async fn disturb(cluster: &Cluster, temporal: &mut DevServer) -> Vec<Process> {
    let mut workers: Vec<_> = (0..3).map(|_| Process::start(cluster)).collect();
    let blows = [
        "KILL", "STOP", "KILL", "restart", "STOP", "KILL", "TERM", "KILL",
    ];
    for (number, blow) in blows.into_iter().enumerate() {
        let due = TASKS * (number + 1) / (blows.len() + 2);
        while cluster.witness.len() < due {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        // The worker that has just started a task, if it is still among them.
        let busiest = cluster.witness.all().pop().unwrap().process;
        let victim = workers
            .iter()
            .position(|worker| worker.id == busiest)
            .unwrap_or(0);
        match blow {
            "restart" => {
                temporal.kill().await;
                temporal.start().await;
            }
            "STOP" => {
                workers[victim].signal("STOP");
                tokio::time::sleep(SHORT_LEASE * 2).await;
                workers[victim].signal("CONT");
            }
            signal => {
                workers[victim].signal(signal);
                std::mem::replace(&mut workers[victim], Process::start(cluster))
                    .ended()
                    .await;
            }
        }
    }
    workers
}
