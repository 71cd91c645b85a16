//! Records that were changed and given a matching checksum make calls fail, and never panic or hang.

use crate::database::Contents;
use crate::fixtures::{Nested, Shop, Talk, agent, write_threads};
use crate::nodes::*;
use crate::spy::Spy;
use ciborium::Value;
use fastrand::Rng;
use graph_runtime::checkpoint::{Commit, Record};
use graph_runtime::model::{Scripted, say};
use graph_runtime::{Definition, Thread};
use std::sync::Arc;

pub const THREADS: [&str; 5] = ["finished", "paused", "nested", "forked", "tools"];

/// A record in format 1.
pub fn sealed(number: u64, body: &[u8]) -> Record {
    let mut checksum = crc32fast::Hasher::new_with_initial(1);
    checksum.update(body);
    Record {
        number,
        bytes: [&[1][..], &checksum.finalize().to_le_bytes(), body]
            .concat()
            .into(),
    }
}

fn parts(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Map(entries) => entries.iter_mut().map(|(_, value)| value).collect(),
        _ => Vec::new(),
    }
}

fn mutate(value: &mut Value, rng: &mut Rng) {
    let names = [
        "",
        "!",
        "0000001",
        "0000000/1.",
        "0000000#0000000:9:é",
        "set",
        "extend",
        "ask",
        "inner",
        "long",
    ];
    let numbers = [0, 1, 2, 3, 7, u32::MAX.into(), i64::MAX as u64, u64::MAX];
    if rng.u8(..8) > 0
        && let Some(part) = rng.choice(parts(value))
    {
        return mutate(part, rng);
    }
    match value {
        Value::Bool(flag) => *flag ^= true,
        Value::Integer(_) | Value::Null => *value = rng.choice(numbers).unwrap().into(),
        Value::Text(text) => *text = rng.choice(names).unwrap().into(),
        // Most bytes are an encoded value themselves.
        Value::Bytes(bytes) => *bytes = mutated(bytes, rng),
        Value::Array(items) if !items.is_empty() => match (rng.bool(), rng.usize(..items.len())) {
            (true, at) => drop(items.remove(at)),
            (false, at) => items.push(items[at].clone()),
        },
        Value::Map(entries) if !entries.is_empty() => {
            drop(entries.remove(rng.usize(..entries.len())))
        }
        _ => *value = Value::Null,
    }
}

pub fn mutated(body: &[u8], rng: &mut Rng) -> Vec<u8> {
    let (mut value, mut encoded) = (
        ciborium::from_reader(body).unwrap_or(Value::Null),
        Vec::new(),
    );
    mutate(&mut value, rng);
    ciborium::into_writer(&value, &mut encoded).unwrap();
    encoded
}

/// Reads the thread and writes to it in the way that `choice` stands for. Tells whether all of that worked.
async fn exercise<G: Definition>(thread: Thread<G>, choice: u8) -> bool
where
    G::Input: Default,
    <G::State as State>::Update<graph_runtime::__private::All>: Default,
{
    let history: Vec<_> = futures::StreamExt::collect(thread.history()).await;
    let open = history
        .first()
        .into_iter()
        .flatten()
        .flat_map(|newest| &newest.interrupts);
    let answers = Vec::from_iter(open.map(|asked| asked.answer("yes")));
    let written = match choice % 7 {
        0 => thread.invoke(Default::default()).await.is_ok(),
        1 => thread.abandon().await.is_ok(),
        2 => thread.update_state(Default::default()).await.is_ok(),
        3 => thread.prune(2).await.is_ok(),
        4 => thread.at("2".parse().unwrap()).resume([]).await.is_ok(),
        _ => true,
    };
    written & thread.resume(answers).await.is_ok() & thread.state().await.is_ok()
}

pub async fn survives(id: &str, steps: Vec<Record>, notes: Vec<Record>, choice: u8) -> bool {
    let (handle, calls) = (Spy::new(Arc::new(InMemory::new())), Calls::default());
    handle
        .overwrite(
            id,
            Commit {
                steps,
                notes,
                status: Some(Status::Paused),
                ..Commit::default()
            },
        )
        .await;
    match id {
        "finished" => exercise(handle.thread(&Talk::new(), id), choice).await,
        "paused" => exercise(handle.thread(&Shop::new(calls), id), choice).await,
        "nested" => exercise(handle.thread(&Nested::new(calls), id), choice).await,
        "forked" => exercise(handle.thread(&Line::new(calls), id), choice).await,
        _ => {
            exercise(
                handle.thread(&agent(Scripted::new([say("done")]), &calls), id),
                choice,
            )
            .await
        }
    }
}

#[tokio::test]
async fn changed_records_never_panic() {
    let rounds = crate::rounds::rounds(1500);
    let source = Spy::new(Arc::new(InMemory::new()));
    write_threads(&source).await;
    let mut unharmed = 0;
    for seed in 0..rounds {
        let (rng, id) = (
            &mut Rng::with_seed(seed),
            THREADS[seed as usize % THREADS.len()],
        );
        let Contents {
            mut steps,
            mut notes,
            ..
        } = source.contents(id).await;
        for _ in 0..rng.u8(1..3) {
            let record = rng
                .choice(Vec::from_iter(steps.iter_mut().chain(&mut notes)))
                .unwrap();
            *record = sealed(record.number, &mutated(&record.bytes[5..], rng));
        }
        let outcome = tokio::spawn(survives(id, steps, notes, rng.u8(..))).await;
        unharmed += u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed} panics")));
    }
    assert!(
        (rounds / 20..rounds).contains(&unharmed),
        "{unharmed} threads still worked"
    );
}

#[tokio::test]
async fn a_count_that_would_overflow_is_damage() {
    let most = Value::from(u64::MAX);
    for (field, huge) in [
        ("step", most.clone()),
        ("at", most.clone()),
        ("wear", Value::Array(vec![most; 3])),
    ] {
        let db = Database::memory();
        let thread = db.thread(&Approval::new(Calls::default())).await;
        let pause = paused(thread.invoke(Trace::update()).await);
        let last = db.contents().await.steps.pop().unwrap();
        let (mut step, mut body) = (
            ciborium::from_reader::<Value, _>(&last.bytes[5..]).unwrap(),
            Vec::new(),
        );
        step.as_map_mut()
            .unwrap()
            .iter_mut()
            .find(|(name, _)| name.as_text() == Some(field))
            .unwrap()
            .1 = huge;
        ciborium::into_writer(&step, &mut body).unwrap();
        db.overwrite(Commit {
            steps: vec![sealed(last.number, &body)],
            ..Commit::default()
        })
        .await;

        let error = db
            .thread(&Approval::new(Calls::default()))
            .await
            .resume(yes(&pause))
            .await
            .unwrap_err();
        assert!(
            error.to_string().contains("too large to be right"),
            "{field}: {error}"
        );
    }
}
