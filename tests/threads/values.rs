use crate::nodes::*;
use graph_runtime::state::StateError;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

on_every_backend!(
    awkward_values_come_back_exactly,
    serde_attributes_apply_to_keys,
    attributes_need_no_derive_of_serdes,
    what_would_not_read_back_fails_on_write,
    a_type_without_serde_is_refused_before_anything_runs,
);

async fn awkward_values_come_back_exactly(db: Database) {
    #[derive(State, Clone, Default, Debug)]
    struct Odd {
        #[reducer(append)]
        text: String,
        #[reducer(append)]
        floats: Vec<f64>,
        big: u64,
        bytes: serde_bytes::ByteBuf,
        #[reducer(merge)]
        by_number: BTreeMap<i32, Option<Option<u8>>>,
        cleared: Option<String>,
    }
    fn fill(_: &Odd) -> Update![Odd: text, floats, big, bytes, by_number, cleared] {
        Odd::update()
            .text("a\0b")
            .floats([f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e20, -0.0])
            .big(u64::MAX)
            .bytes(vec![0, 255].into())
            .by_number([(-1, Some(None)), (2, None)])
            .cleared(None)
    }
    async fn wait(_: &Odd, cx: &Context) -> Result<Update![Odd: text]> {
        Ok(Odd::update().text(cx.interrupt::<String>("\0").await?))
    }
    graph! { Fill<Odd> { node fill, wait; START -> [fill, wait] -> END; } }
    let pause = paused(
        db.thread(&Fill::new())
            .await
            .invoke(Odd::update().cleared(Some("set".into())))
            .await,
    );
    done(
        db.thread(&Fill::new())
            .await
            .resume([pause.interrupts[0].answer("\0")])
            .await,
    );
    let mut expected = Odd::default();
    expected.apply(fill(&Odd::default()).text("\0")).unwrap();
    let stored = db.thread(&Fill::new()).await.state().await.unwrap().values;
    assert_eq!(format!("{stored:?}"), format!("{expected:?}"));
}

async fn serde_attributes_apply_to_keys(db: Database) {
    #[derive(State, Clone, Default, Debug, PartialEq, Serialize, Deserialize)]
    struct Upload {
        #[reducer(append)]
        #[serde(with = "serde_bytes")]
        body: Vec<u8>,
        #[serde(skip)]
        password: String,
    }
    fn more(_: &Upload) -> Update![Upload: body, password] {
        Upload::update().body(*b"-more").password("hunter2")
    }
    async fn wait(_: &Upload, cx: &Context) -> Result<Update![Upload: body]> {
        Ok(Upload::update().body(cx.interrupt::<String>(()).await?.into_bytes()))
    }
    graph! { Receive<Upload> { node more, wait; START -> [more, wait] -> END; } }
    let thread = db.thread(&Receive::new()).await;
    let pause = paused(
        thread
            .invoke(Upload::update().body(*b"head").password("hunter2"))
            .await,
    );
    assert!(db.contents().await.hold("head") && !db.contents().await.hold("hunter2"));
    done(thread.resume(yes(&pause)).await);
    let stored = db
        .thread(&Receive::new())
        .await
        .state()
        .await
        .unwrap()
        .values;
    assert_eq!(
        stored,
        Upload {
            body: b"head-moreyes".into(),
            password: String::new()
        }
    );
}

async fn what_would_not_read_back_fails_on_write(db: Database) {
    #[derive(Clone, Default, Debug, Serialize, Deserialize)]
    struct Lopsided {
        #[serde(skip_serializing_if = "String::is_empty")]
        name: String,
    }
    #[derive(State, Clone, Default, Debug)]
    struct Shelf {
        #[reducer(append)]
        things: Vec<Lopsided>,
    }
    fn add(_: &Shelf) -> Update![Shelf: things] {
        Shelf::update().things([Lopsided::default()])
    }
    graph! { Add<Shelf> { node add; START -> add -> END; } }
    let thread = db.thread(&Add::new()).await;
    assert_fails!(
        thread
            .invoke(Shelf::update().things([Lopsided {
                name: "fine".into()
            }]))
            .await,
        RunError::State {
            source: StateError::Unstorable { key: "things", .. },
            ..
        }
    );
    let state = db.thread(&Add::new()).await.state().await.unwrap();
    assert_eq!(
        (state.values.things.len(), state.next.concat()),
        (1, "add".into())
    );
}

async fn a_type_without_serde_is_refused_before_anything_runs(db: Database) {
    #[derive(Clone, Default)]
    struct Socket;
    #[derive(State, Clone, Default)]
    struct Wired {
        socket: Socket,
    }
    fn listen(_: Socket) -> Update![Trace: log] {
        Trace::update()
    }
    graph! { Key<Wired> { node rest = pass; START -> rest -> END; } }
    graph! { Inside<Trace, Calls> { node first = counted, key = graph Key(); START -> first -> key -> END; } }
    graph! { Sent<Trace, Calls> { node first = counted, listen; START -> first -> send(|_| [Socket]) -> listen -> END; } }
    let calls = Calls::default();
    let key = db
        .thread(&Inside::new(calls.clone()))
        .await
        .invoke(Trace::update())
        .await;
    assert_fails!(key, RunError::Unstorable { reason, .. } if reason.contains("key `socket`"));
    let thread = db.thread(&Sent::new(calls.clone())).await;
    assert_fails!(thread.invoke(Trace::update()).await, RunError::Unstorable { reason, .. } if reason.contains("`listen`"));
    assert_eq!((calls.all(), thread.info().await.unwrap()), (vec![], None));
}

async fn attributes_need_no_derive_of_serdes(db: Database) {
    #[derive(State, Clone, Default, Debug)]
    struct Old {
        title: String,
    }
    #[derive(State, Clone, Default, Debug, PartialEq)]
    struct New {
        #[serde(alias = "title")]
        heading: String,
        #[serde(default = "three")]
        tries: u8,
        #[serde(skip, default = "three")]
        scratch: u8,
    }
    fn three() -> u8 {
        3
    }
    graph! { Before<Old> { START -> END; } }
    graph! { After<New> { START -> END; } }
    done(
        db.thread(&Before::new())
            .await
            .invoke(Old::update().title("kept"))
            .await,
    );
    assert_eq!(
        done(
            db.thread(&After::new())
                .await
                .invoke(New::update().scratch(9))
                .await
        )
        .scratch,
        9
    );
    let stored = db.thread(&After::new()).await.state().await.unwrap().values;
    assert_eq!(
        stored,
        New {
            heading: "kept".into(),
            tries: 3,
            scratch: 3
        }
    );
}
