//! Faults in storage give clear errors, and cost nothing that lies before them.

use crate::nodes::*;
use graph_runtime::checkpoint::{Commit, Record};
use graph_runtime::{Thread, Unreadable};

on_every_backend!(
    a_damaged_last_step_can_be_forked_around,
    a_damaged_middle_step_costs_only_what_builds_on_it,
    a_damaged_or_missing_note_is_never_skipped,
    a_newer_format_is_refused_untouched,
);

fn flipped(record: &Record) -> Record {
    let mut bytes = record.bytes.to_vec();
    bytes[record.bytes.len() / 2] ^= 1;
    Record {
        number: record.number,
        bytes: bytes.into(),
    }
}

async fn four_steps(db: &Database) -> Vec<Record> {
    done(
        db.thread(&Line::new(Calls::default()))
            .await
            .invoke(Trace::update())
            .await,
    );
    db.contents().await.steps
}

/// Each snapshot's log, or `damaged`.
async fn readable<G: graph_runtime::Definition<State = Trace>>(thread: &Thread<G>) -> Vec<String> {
    let describe = |snapshot: Result<graph_runtime::Snapshot<Trace>, _>| match snapshot {
        Ok(snapshot) => snapshot.values.log.concat(),
        Err(RunError::Unreadable {
            source: Unreadable::Damaged { .. },
            ..
        }) => "damaged".into(),
        Err(error) => panic!("{error}"),
    };
    futures::StreamExt::collect(futures::StreamExt::map(thread.history(), describe)).await
}

async fn a_damaged_last_step_can_be_forked_around(db: Database) {
    let steps = four_steps(&db).await;
    db.overwrite(Commit {
        steps: vec![flipped(&steps[3])],
        ..Commit::default()
    })
    .await;
    let (thread, before) = (
        db.thread(&Line::new(Calls::default())).await,
        db.contents().await,
    );
    let error = thread
        .invoke(Trace::update())
        .await
        .unwrap_err()
        .to_string();
    assert_eq!(
        error,
        "cannot read checkpoint 4 of thread `t`: it is damaged: a record does not match its checksum"
    );
    assert_eq!(db.contents().await, before);
    assert_eq!(readable(&thread).await, ["damaged", "ab", "a", ""]);
    assert_eq!(
        done(thread.at("3".parse().unwrap()).resume([]).await)
            .log
            .concat(),
        "abc"
    );

    let mut history = thread.history();
    assert_fails!(history.page(4).await, RunError::Unreadable { .. });
    let ids: Vec<_> = history
        .page(4)
        .await
        .unwrap()
        .iter()
        .map(|snapshot| snapshot.id.to_string())
        .collect();
    assert_eq!(ids, ["6", "5", "3", "2"]);
}

async fn a_damaged_middle_step_costs_only_what_builds_on_it(db: Database) {
    let steps = four_steps(&db).await;
    let thread = db.thread(&Line::new(Calls::default())).await;
    let damaged = Commit {
        steps: vec![flipped(&steps[2])],
        ..Commit::default()
    };
    let gone = Commit {
        drop_steps_before: Some(4),
        steps: steps[..2].into(),
        ..Commit::default()
    };
    for fault in [damaged, gone] {
        db.overwrite(fault).await;
        assert_fails!(thread.state().await, RunError::Unreadable { checkpoint, .. } if checkpoint.to_string() == "3");
        assert_fails!(thread.prune(1).await, RunError::Unreadable { .. });
        assert_eq!(readable(&thread).await, ["damaged", "damaged", "a", ""]);
    }
}

async fn a_damaged_or_missing_note_is_never_skipped(db: Database) {
    let thread = db.thread(&Approval::new(Calls::default())).await;
    let pause = paused(thread.invoke(Trace::update()).await);
    let notes = db.contents().await.notes;
    let damaged = Commit {
        notes: vec![flipped(&notes[1])],
        ..Commit::default()
    };
    let gone = Commit {
        drop_notes_before: Some(notes[2].number),
        notes: notes[..1].into(),
        ..Commit::default()
    };
    for fault in [damaged, gone] {
        db.overwrite(fault).await;
        assert_fails!(
            thread.resume(yes(&pause)).await,
            RunError::Unreadable { .. }
        );
        assert_eq!(readable(&thread).await, ["damaged", ""]);
    }
    let again = paused(thread.at("1".parse().unwrap()).resume([]).await);
    assert_eq!(
        done(thread.resume(yes(&again)).await).log,
        ["draft", "ask=yes", "send_it"]
    );
}

async fn a_newer_format_is_refused_untouched(db: Database) {
    let last = four_steps(&db).await.remove(3);
    let mut checksum = crc32fast::Hasher::new_with_initial(2);
    checksum.update(&last.bytes[5..]);
    let bytes = [
        &[2][..],
        &checksum.finalize().to_le_bytes(),
        &last.bytes[5..],
    ]
    .concat()
    .into();
    db.overwrite(Commit {
        steps: vec![Record { bytes, ..last }],
        ..Commit::default()
    })
    .await;

    let (thread, before) = (
        db.thread(&Line::new(Calls::default())).await,
        db.contents().await,
    );
    let earlier = thread.at("2".parse().unwrap());
    for result in [
        thread.state().await.map(drop),
        thread.invoke(Trace::update()).await.map(drop),
        thread.update_state(Trace::update()).await.map(drop),
        thread.prune(1).await,
        earlier.resume([]).await.map(drop),
    ] {
        assert_fails!(
            result,
            RunError::Unreadable {
                source: Unreadable::NewerFormat {
                    found: 2,
                    known: 1,
                    ..
                },
                ..
            }
        );
    }
    assert_eq!(db.contents().await, before);
}

#[cfg(any(all(unix, feature = "sqlite"), feature = "postgres"))]
async fn a_full_disk_leaves_the_thread_as_it_was(db: Database) {
    use graph_runtime::checkpoint::StorageError::DiskFull;
    const TOO_MUCH: usize = 4 << 20;
    fn bloat(state: &Trace) -> Update![Trace: note] {
        Trace::update().note("x".repeat(state.total as usize))
    }
    graph! { Bloat<Trace, Calls> { node ask, bloat; START -> ask -> bloat -> END; } }
    let thread = db.thread(&Bloat::new(Calls::default())).await;
    let pause = paused(thread.invoke(Trace::update().total(TOO_MUCH as i64)).await);
    let (before, huge) = (db.contents().await, "x".repeat(TOO_MUCH));
    assert_fails!(
        thread.resume([pause.interrupts[0].answer(&huge)]).await,
        RunError::Storage(DiskFull(_))
    );
    assert_fails!(
        thread.update_state(Trace::update().note(huge)).await,
        RunError::Storage(DiskFull(_))
    );
    assert_eq!(
        (status(&thread).await, db.contents().await),
        (Status::Paused, before)
    );

    assert_fails!(
        thread.resume(yes(&pause)).await,
        RunError::Storage(DiskFull(_))
    );
    assert_eq!(
        (status(&thread).await, readable(&thread).await),
        (Status::Failed, vec!["ask=yes".into(), "".into()])
    );
    thread
        .update_state(Trace::update().replace_total(1))
        .await
        .unwrap();
    assert_eq!(done(thread.resume([]).await).note, "x");
}

#[cfg(all(unix, feature = "sqlite"))]
#[tokio::test]
async fn sqlite_runs_out_of_room() {
    if crate::full_disk::is_nearly_full("sqlite_runs_out_of_room") {
        a_full_disk_leaves_the_thread_as_it_was(Database::sqlite("")).await;
    }
}

/// A trigger gives the error that the server gives when its disk is full.
#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn postgres_runs_out_of_room() {
    let db = Database::postgres("").await;
    db.open().await;
    let mut sql =
        "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';"
            .to_owned();
    for table in ["graph_steps", "graph_notes"] {
        sql += &format!(
            "CREATE TRIGGER no_room BEFORE INSERT ON {table} FOR EACH ROW WHEN (length(NEW.bytes) > 1000000)
             EXECUTE FUNCTION no_room();"
        );
    }
    crate::postgres::client(db.address())
        .await
        .batch_execute(&sql)
        .await
        .unwrap();
    a_full_disk_leaves_the_thread_as_it_was(db).await;
}
