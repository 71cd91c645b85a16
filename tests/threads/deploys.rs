//! A thread that one version of a program left is opened by the next.

use crate::nodes::*;
use graph_runtime::state::{Migration, StateError};
use graph_runtime::{Pause, Unreadable};
use serde::{Deserialize, Serialize};

on_every_backend!(
    added_keys_get_their_defaults_and_unused_ones_may_go,
    a_renamed_key_needs_an_alias,
    a_renamed_node_needs_an_alias,
    a_value_that_no_longer_fits_is_named,
    a_migration_covers_waiting_updates_and_paused_subgraphs,
    an_edit_wins_over_a_migrated_waiting_update,
    history_does_not_depend_on_todays_reducers,
    a_key_that_was_stored_by_patches_can_change_its_reducer,
    a_changed_payload_or_join_is_refused,
);

/// A state with these keys, and a graph over it that does nothing.
macro_rules! idle {
    ($graph:ident, $(#[$option:meta])* $state:ident { $($keys:tt)* }) => {
        #[derive(State, Clone, Default, Debug, PartialEq, Serialize, Deserialize)]
        $(#[$option])*
        struct $state { $($keys)* }
        graph! { $graph<$state> { node rest = pass; START -> rest -> END; } }
    };
}

async fn finished(db: &Database) {
    done(
        db.thread(&Line::new(Calls::default()))
            .await
            .invoke(Trace::update().total(300))
            .await,
    );
}

async fn added_keys_get_their_defaults_and_unused_ones_may_go(db: Database) {
    idle!(Idle, Wider { #[reducer(append)] log: Vec<String>, total: i64, #[reducer(append)] tags: Vec<String> });
    finished(&db).await;
    let old = db.thread(&Idle::new()).await.state().await.unwrap().values;
    assert_eq!(
        (old.log.concat(), old.total, old.tags.len()),
        ("abc".into(), 300, 0)
    );
    let new = done(
        db.thread(&Idle::new())
            .await
            .invoke(Wider::update().tags(["x"]).log(["d"]))
            .await,
    );
    assert_eq!(
        db.thread(&Idle::new()).await.state().await.unwrap().values,
        new
    );
    assert_eq!(
        (new.log.concat(), new.tags.concat()),
        ("abcd".into(), "x".into())
    );
}

async fn a_key_that_was_stored_by_patches_can_change_its_reducer(db: Database) {
    idle!(Custom, Pushed { #[reducer(with = Vec::push, update = u32)] list: Vec<u32> });
    idle!(BuiltIn, Appended { #[reducer(append)] list: Vec<u32> });
    db.thread(&Custom::new())
        .await
        .update_state(Pushed::update().replace_list((0..1000).collect()))
        .await
        .unwrap();
    for number in (1000..1009).step_by(3) {
        for number in [number, number + 1] {
            db.thread(&Custom::new())
                .await
                .update_state(Pushed::update().list(number))
                .await
                .unwrap();
        }
        db.thread(&BuiltIn::new())
            .await
            .update_state(Appended::update().list([number + 2]))
            .await
            .unwrap();
    }
    let history = snapshots(&db.thread(&BuiltIn::new()).await).await;
    let lists: Vec<_> = history
        .into_iter()
        .rev()
        .map(|snapshot| snapshot.values.list)
        .collect();
    assert!(lists == Vec::from_iter((1000..=1009).map(|end| Vec::from_iter(0..end))));
}

async fn a_renamed_key_needs_an_alias(db: Database) {
    idle!(Careless, Bare { #[reducer(append)] lines: Vec<String>, total: i64 });
    idle!(Careful, Aliased {
        #[reducer(append)] #[serde(alias = "log")] lines: Vec<String>,
        #[serde(rename = "total")] sum: i64,
    });
    finished(&db).await;
    let before = db.contents().await;
    assert_fails!(
        db.thread(&Careless::new()).await.invoke(Bare::update()).await,
        RunError::Unreadable { source: Unreadable::State(StateError::UnknownKey { key, .. }), .. } if key == "log"
    );
    assert_eq!(db.contents().await, before);

    done(
        db.thread(&Careful::new())
            .await
            .invoke(Aliased::update().lines(["d"]))
            .await,
    );
    let history = snapshots(&db.thread(&Careful::new()).await).await;
    assert_eq!(
        (history[0].values.lines.concat(), history[0].values.sum),
        ("abcd".into(), 300)
    );
    assert_eq!(history[3].values.lines.concat(), "ab");
    assert_eq!(
        db.thread(&Careless::new())
            .await
            .state()
            .await
            .unwrap()
            .values
            .total,
        300
    );
}

async fn a_renamed_node_needs_an_alias(db: Database) {
    async fn confirm(_: &Trace, cx: &Context<Calls>) -> Logged {
        Ok(Trace::update().log([cx.interrupt::<String>("ask?").await?]))
    }
    graph! { Old<Trace, Calls> {
        node ask, beside = counted, approval = graph Approval;
        START -> [ask, beside, approval] -> END;
    } }
    graph! { Renamed<Trace, Calls> { node confirm; START -> confirm -> END; } }
    graph! { Aliased<Trace, Calls> {
        #[alias(ask)]
        node confirm;
        START -> confirm -> END;
    } }
    graph! { RenamedInside<Trace, Calls> {
        node ask, beside = counted, approval = graph Renamed;
        START -> [ask, beside, approval] -> END;
    } }
    graph! { AllAliased<Trace, Calls> {
        #[alias(ask)]
        node confirm;
        node beside = counted, approval = graph Aliased;
        START -> [confirm, beside, approval] -> END;
    } }
    let calls = Calls::default();
    let pause = paused(
        db.thread(&Old::new(calls.clone()))
            .await
            .invoke(Trace::update())
            .await,
    );
    let before = db.contents().await;
    let outside = db
        .thread(&Renamed::new(calls.clone()))
        .await
        .resume(yes(&pause))
        .await;
    let inside = db
        .thread(&RenamedInside::new(calls.clone()))
        .await
        .resume(yes(&pause))
        .await;
    for result in [outside, inside] {
        assert_fails!(
            result,
            RunError::Unreadable {
                source: Unreadable::UnknownNode {
                    graph: "Renamed",
                    ..
                },
                ..
            }
        );
    }
    assert_eq!(db.contents().await, before);

    let thread = db.thread(&AllAliased::new(calls.clone())).await;
    assert_eq!(thread.state().await.unwrap().next, ["approval", "confirm"]);
    assert_eq!(
        done(thread.resume(yes(&pause)).await).log,
        ["draft", "yes", "yes", "beside"]
    );
    assert_eq!(calls.count("beside"), 1);
}

async fn a_value_that_no_longer_fits_is_named(db: Database) {
    idle!(Idle, Narrow { log: Vec<String>, total: u8 });
    finished(&db).await;
    let error = db
        .thread(&Idle::new())
        .await
        .state()
        .await
        .unwrap_err()
        .to_string();
    let place =
        "cannot read checkpoint 4 of thread `t`: the stored value of key `total` does not fit";
    assert!(error.starts_with(place), "{error}");
    db.thread(&Idle::new()).await.prune(1).await.unwrap();
    assert_eq!(
        db.thread(&Line::new(Calls::default()))
            .await
            .state()
            .await
            .unwrap()
            .values
            .total,
        300
    );
}

#[derive(State, Clone, Default, Debug, PartialEq)]
#[state(version = 1, migrate = upgrade)]
struct Cents {
    #[reducer(sum)]
    cents: i64,
    title: String,
    shouted: String,
}

fn upgrade(stored: &mut Migration) -> Result<()> {
    assert_eq!(stored.version(), 0);
    stored.remove("log");
    stored.rename("total", "cents");
    stored.convert("cents", |euros: i64| Ok(euros * 100))?;
    stored.rename("note", "title");
    stored.compute("shouted", |values| {
        Ok(values.get::<String>("title")?.to_uppercase())
    })
}

async fn tip(_: &Cents, cx: &Context<Calls>) -> Result<Update![Cents: cents]> {
    cx.interrupt::<String>("ask?")
        .await
        .map(|_| Cents::update().cents(5))
}

graph! { NewChild<Cents, Calls> { node ask = tip; START -> ask -> END; } }
graph! { Migrated<Cents, Calls> { node child = graph NewChild, name = pass; START -> [child, name] -> END; } }

/// Holds 1 euro, with 2 more in a finished sibling and 4 in a subgraph's finished step.
async fn paused_in_euros(db: &Database) -> Pause {
    fn name(_: &Trace) -> Update![Trace: total, note, log] {
        Trace::update().total(2).note("named").log(["name"])
    }
    fn four(_: &Trace) -> Update![Trace: total] {
        Trace::update().total(4)
    }
    graph! { Child<Trace, Calls> { node four, ask; START -> four -> ask -> END; } }
    graph! { Euros<Trace, Calls> { node child = graph Child, name; START -> [child, name] -> END; } }
    paused(
        db.thread(&Euros::new(Calls::default()))
            .await
            .invoke(Trace::update().total(1).note("first"))
            .await,
    )
}

async fn a_migration_covers_waiting_updates_and_paused_subgraphs(db: Database) {
    let (pause, graph) = (paused_in_euros(&db).await, Migrated::new(Calls::default()));
    let before = db.contents().await;
    let state = db.thread(&graph).await.state().await.unwrap().values;
    assert_eq!(
        (state.cents, &*state.shouted, db.contents().await),
        (100, "FIRST", before)
    );
    let state = done(db.thread(&graph).await.resume(yes(&pause)).await);
    assert_eq!(
        state,
        Cents {
            cents: 705,
            title: "named".into(),
            shouted: "NAMED".into()
        }
    );
    assert_eq!(db.thread(&graph).await.state().await.unwrap().values, state);

    let before = db.contents().await;
    assert_fails!(
        db.thread(&Line::new(Calls::default()))
            .await
            .invoke(Trace::update())
            .await,
        RunError::Unreadable {
            source: Unreadable::State(StateError::NewerVersion { stored: 1, .. }),
            ..
        }
    );
    assert_eq!(db.contents().await, before);
}

async fn an_edit_wins_over_a_migrated_waiting_update(db: Database) {
    let (pause, graph) = (paused_in_euros(&db).await, Migrated::new(Calls::default()));
    db.thread(&graph)
        .await
        .update_state(Cents::update().title("edited"))
        .await
        .unwrap();
    let state = done(db.thread(&graph).await.resume(yes(&pause)).await);
    assert_eq!((state.cents, &*state.title), (705, "edited"));
}

async fn history_does_not_depend_on_todays_reducers(db: Database) {
    idle!(Yesterday, Highest {
        #[reducer(with = |kept, new| *kept = new.max(*kept))] score: i32,
        #[reducer(append)] seen: Vec<i32>,
    });
    idle!(Today, Summed { #[reducer(sum)] score: i32, seen: Vec<i32> });
    for score in [5, 9, 2] {
        done(
            db.thread(&Yesterday::new())
                .await
                .invoke(Highest::update().score(score).seen([score]))
                .await,
        );
    }
    let thread = db.thread(&Today::new()).await;
    assert_eq!(
        done(thread.invoke(Summed::update().score(1)).await),
        Summed {
            score: 10,
            seen: vec![5, 9, 2]
        }
    );
    let scores: Vec<_> = snapshots(&thread)
        .await
        .iter()
        .step_by(2)
        .map(|past| past.values.score)
        .collect();
    assert_eq!(scores, [10, 9, 9, 5]);
}

async fn a_changed_payload_or_join_is_refused(db: Database) {
    fn shout(word: String) -> Update![Trace: log] {
        Trace::update().log([word])
    }
    graph! { OtherPayload<Trace> { node ask_for = shout; START -> send(|state| state.log.clone()) -> ask_for -> END; } }
    graph! { NoJoin<Trace, Calls> { node a = counted, ask_for; START -> a -> send(items) -> ask_for -> END; } }
    graph! { Joined<Trace, Calls> {
        node a = counted, b = counted, ask_for, last = counted;
        START -> [a, b];
        b -> send(items) -> ask_for;
        [a, ask_for] -> last -> END;
    } }
    let calls = Calls::default();
    let pause = paused(
        db.thread(&Joined::new(calls.clone()))
            .await
            .invoke(Trace::update().items(vec![1]))
            .await,
    );
    let before = db.contents().await;
    let payload = db
        .thread(&OtherPayload::new())
        .await
        .resume(yes(&pause))
        .await;
    let join = db
        .thread(&NoJoin::new(calls.clone()))
        .await
        .resume(yes(&pause))
        .await;
    for result in [payload, join] {
        assert_fails!(
            result,
            RunError::Unreadable {
                source: Unreadable::GraphChanged { .. },
                ..
            }
        );
    }
    assert_eq!(db.contents().await, before);
    assert_eq!(
        done(
            db.thread(&Joined::new(calls))
                .await
                .resume(yes(&pause))
                .await
        )
        .log,
        ["a", "b", "1=yes", "last"]
    );
}
