//! What the model cannot see, it can neither change nor reset.

use std::collections::BTreeMap;

use graph_runtime::model::{ScriptedReply, call};
use graph_runtime::prelude::*;
use serde_json::Value;

use crate::assert_says;
use crate::extraction::{create, patch, scripted};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Card {
    label: String,
    #[schemars(skip)]
    #[serde(default, alias = "code")]
    pin: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
enum Plan {
    #[default]
    Free,
    Paid,
    #[schemars(skip)]
    Staff,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Payment {
    Cash { pin: String },
    Card(Card),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Account {
    name: String,
    plan: Plan,
    #[schemars(skip)]
    credit: u32,
    #[serde(skip)]
    session: String,
    #[serde(alias = "first")]
    main: Card,
    spare: Option<Card>,
    cards: Vec<Card>,
    by_bank: BTreeMap<String, Card>,
    payment: Option<Payment>,
}

fn card(label: &str) -> Card {
    Card {
        label: label.into(),
        pin: format!("hunter-{label}"),
    }
}

fn account() -> Account {
    Account {
        name: "Ada".into(),
        credit: 4711,
        main: card("main"),
        spare: Some(card("spare")),
        cards: vec![card("a"), card("b"), card("c")],
        by_bank: [("x/y".into(), card("bank"))].into(),
        payment: Some(Payment::Card(card("paid"))),
        ..Account::default()
    }
}

fn edit(op: &str, path: &str, value: Value) -> ScriptedReply {
    patch("document", op, path, value)
}

async fn update(reply: ScriptedReply) -> Result<Account> {
    Ok(scripted([reply])
        .0
        .with_repairs(0)
        .update("Hi", &account())
        .await?)
}

#[tokio::test]
async fn hidden_members_are_never_sent_not_even_in_a_repair() {
    let replies = [
        edit("replace", "/name", json!(1)),
        edit("add", "/no/such", json!(1)),
        edit("add", "/name", json!("Bo")),
    ];
    let (extractor, script) = scripted(replies);
    assert_eq!(
        extractor.update("Hi", &account()).await.unwrap(),
        Account {
            name: "Bo".into(),
            ..account()
        }
    );
    let sent: String = script.requests()[2]
        .messages
        .iter()
        .map(Message::text)
        .collect();
    assert!(
        sent.contains("\"spare\"") && !sent.contains("hunter") && !sent.contains("credit"),
        "{sent}"
    );
}

#[tokio::test]
async fn a_patch_that_reaches_one_is_refused() {
    let moved = json!({"id": "document", "patches": [{"op": "move", "from": "/main/pin", "path": "/name"}]});
    for (reply, reason) in [
        (edit("replace", "/credit", json!(1)), "no such place"),
        (edit("remove", "/cards/0/pin", json!(null)), "no such place"),
        (
            edit("add", "/credit", json!(1)),
            "the schema has no /credit",
        ),
        (
            edit("add", "/session", json!("x")),
            "the schema has no /session",
        ),
        (
            edit("add", "/payment/pin", json!("x")),
            "the schema has no /payment/pin",
        ),
        (
            edit("add", "/by_bank/x~1y/pin", json!("x")),
            "the schema has no /by_bank/x~1y/pin",
        ),
        (
            edit("add", "/cards/-", json!({"label": "d", "pin": "x"})),
            "the schema has no /cards/3/pin",
        ),
        (
            edit("replace", "/plan", json!("Staff")),
            "the schema has no /plan",
        ),
        (
            edit("replace", "/cards", json!([{"label": "a"}, {"label": "B"}])),
            "unclear which item",
        ),
        (
            edit("replace", "/cards/0", json!({"label": "b"})),
            "unclear which item",
        ),
        (
            call("patch_document", moved),
            "only add, replace and remove",
        ),
    ] {
        assert_says!(update(reply).await.unwrap_err(), reason);
    }
}

#[tokio::test]
async fn hidden_members_follow_their_objects() {
    let (label, remove) = (
        |label| json!({"label": label}),
        |path| edit("remove", path, Value::Null),
    );
    let renamed = |old, new: &str| Card {
        label: new.into(),
        ..card(old)
    };
    let with_cards = |cards: &[Card]| Account {
        cards: cards.into(),
        ..account()
    };
    let new = Card {
        label: "new".into(),
        pin: String::new(),
    };
    for (reply, wanted) in [
        (
            edit("replace", "/main", label("m")),
            Account {
                main: renamed("main", "m"),
                ..account()
            },
        ),
        (
            remove("/main"),
            Account {
                main: renamed("main", ""),
                ..account()
            },
        ),
        (
            remove("/spare").and(edit("add", "/spare", label("s"))),
            Account {
                spare: Some(renamed("spare", "s")),
                ..account()
            },
        ),
        (
            remove("/spare"),
            Account {
                spare: None,
                ..account()
            },
        ),
        (
            remove("/main").and(edit("add", "/first", json!({"label": "main", "pin": "x"}))),
            account(),
        ),
        (
            remove("/cards/0").and(edit("replace", "/cards/0/label", json!("B"))),
            with_cards(&[renamed("b", "B"), card("c")]),
        ),
        (
            remove("/cards/0").and(edit("add", "/cards/-", label("a"))),
            with_cards(&[card("b"), card("c"), card("a")]),
        ),
        (
            edit("replace", "/cards", json!([label("c"), label("a")])),
            with_cards(&[card("c"), card("a")]),
        ),
        (
            edit("add", "/cards/0", json!({"label": "new", "code": "x"})),
            with_cards(&[new, card("a"), card("b"), card("c")]),
        ),
    ] {
        assert_eq!(update(reply).await.unwrap(), wanted);
    }
}

#[tokio::test]
async fn whatever_a_model_does_to_a_list_each_pin_stays_with_its_card() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..200 {
        let (mut wanted, mut patches) = (account().cards, Vec::new());
        for number in 0..random.usize(1..6) {
            let (at, label) = (random.usize(..=wanted.len()), number.to_string());
            let path = format!("/cards/{at}");
            patches.push(if at == wanted.len() || random.u8(..3) == 0 {
                wanted.insert(
                    at,
                    Card {
                        label: label.clone(),
                        ..Card::default()
                    },
                );
                json!({"op": "add", "path": path, "value": {"label": label}})
            } else if random.bool() {
                wanted.remove(at);
                json!({"op": "remove", "path": path})
            } else {
                wanted[at].label = label.clone();
                json!({"op": "replace", "path": path, "value": {"label": label}})
            });
        }
        let reply = call(
            "patch_document",
            json!({"id": "document", "patches": patches}),
        );
        assert_eq!(update(reply).await.unwrap().cards, wanted, "{patches:?}");
    }
}

#[tokio::test]
async fn a_new_document_has_the_defaults() {
    let extract = async |document| {
        scripted::<Account>([create(document)])
            .0
            .with_repairs(0)
            .extract("Hi")
            .await
    };
    assert_says!(
        extract(json!({"credit": 9})).await.unwrap_err(),
        "the schema has no /credit"
    );
    let cash = extract(json!({"payment": {"kind": "Cash", "pin": "shown"}}))
        .await
        .unwrap();
    assert_eq!(
        cash,
        Account {
            payment: Some(Payment::Cash {
                pin: "shown".into()
            }),
            ..Account::default()
        }
    );
}

#[tokio::test]
async fn a_flattened_map_does_not_open_a_hidden_field() {
    #[derive(Debug, Serialize, Deserialize, JsonSchema)]
    struct Open {
        name: String,
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        role: Option<String>,
        #[serde(flatten)]
        more: BTreeMap<String, Value>,
    }
    let open = Open {
        name: "Ada".into(),
        role: None,
        more: BTreeMap::new(),
    };
    let add = async |path| {
        scripted([edit("add", path, json!("admin"))])
            .0
            .with_repairs(0)
            .update("Hi", &open)
            .await
    };
    assert_eq!(add("/hobby").await.unwrap().more["hobby"], "admin");
    assert_says!(add("/role").await.unwrap_err(), "the schema has no /role");
}

#[tokio::test]
async fn a_stored_document_keeps_what_is_hidden_or_unknown_and_shows_neither() {
    let store = Store::new(InMemory::new());
    let mut stored = json!(Account {
        plan: Plan::Staff,
        ..account()
    });
    stored["session"] = json!("hunter-session");
    store.put(["accounts"], "ada", &stored).await.unwrap();
    let (extractor, script) = scripted::<Account>([patch("ada", "replace", "/name", "Bo")]);
    extractor
        .update_item("Hi", &store, ["accounts"], "ada")
        .await
        .unwrap();

    stored["name"] = json!("Bo");
    assert_eq!(
        store
            .get::<Value>(["accounts"], "ada")
            .await
            .unwrap()
            .unwrap()
            .value,
        stored
    );
    let sent = script.requests()[0].messages[1].text().into_owned();
    assert!(
        !sent.contains("hunter") && !sent.contains("Staff"),
        "{sent}"
    );
}
