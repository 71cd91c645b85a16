//! Keys go by their serde names and forms, in input, values, updates and schemas.

use crate::site::Site;
use graph_runtime::prelude::*;
use graph_runtime::server::Server;
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Clone, Default, Serialize, Deserialize, schemars::JsonSchema)]
struct Line {
    count: u8,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Shapeless(u8);

mod hex {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(number: &u32, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&format_args!("{number:x}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
        u32::from_str_radix(&String::deserialize(from)?, 16).map_err(D::Error::custom)
    }
}

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Cart {
    #[serde(rename = "orderLines", alias = "items")]
    #[reducer(append)]
    lines: Vec<Line>,
    #[serde(with = "hex")]
    colour: u32,
    #[reducer(sum)]
    total: u32,
    #[reducer(append)]
    log: String,
    shapeless: Shapeless,
    #[serde(skip)]
    password: String,
}

fn change(cart: &Cart, cx: &Context) -> Update![Cart] {
    _ = cx.emit(RawValue::from_string("{\r\n\"pretty\": true\n}".into()).unwrap());
    let (update, line) = (Cart::update().password("hunter2"), |count| [Line { count }]);
    match cart.colour {
        1 => update
            .lines(Vec::new())
            .lines(line(1))
            .log("a\"")
            .lines(line(2))
            .lines(Vec::new())
            .log("")
            .log("b"),
        2 => update.total(1).replace_total(5).colour(3).colour(255),
        3 => update.total(1).total(2),
        _ => update,
    }
}

graph! { Shop<Cart> { node change; START -> change -> END; } }

async fn shop() -> Site {
    Site::start(
        Server::new(InMemory::new())
            .graph("shop", async |_| Ok(Shop::new()))
            .reveal_private_keys(),
    )
    .await
}

fn run(input: Value) -> Value {
    json!({"assistant_id": "shop", "input": input, "stream_mode": ["updates", "tasks", "custom"]})
}

#[tokio::test]
async fn keys_have_their_serde_names_and_forms() {
    let output = shop()
        .await
        .post(
            "/runs/wait",
            run(json!({"items": [{"count": 2}], "colour": "ff"})),
        )
        .await;
    assert_eq!(
        output,
        json!({"orderLines": [{"count": 2}], "colour": "ff", "total": 0, "log": "", "shapeless": 0})
    );
}

#[tokio::test]
async fn bad_input_is_named_with_its_path() {
    let site = shop().await;
    for (input, phrase) in [
        (
            json!({"orderLines": [{"count": 1}, {"count": 256}]}),
            "`orderLines[1].count`: invalid value",
        ),
        (json!({"orderLines": [], "items": []}), "given twice"),
        (
            json!({"lines": []}),
            "unknown input key `lines`; the keys are `orderLines`, `colour`",
        ),
        (json!({"password": "x"}), "unknown input key `password`"),
        (json!({"colour": 255}), "`colour`: invalid type"),
        (
            json!({"total": {"__overwrite__": "1"}}),
            "`total`: invalid type",
        ),
    ] {
        site.refuses("POST /runs/wait", run(input), 422, phrase)
            .await;
    }
    let (_, refusal) = site
        .call(
            "POST /runs/wait",
            run(json!({"total": "long".repeat(10_000)})),
        )
        .await;
    assert!(refusal.to_string().len() < 1000);
}

#[tokio::test]
async fn several_writes_to_a_key_are_joined_where_that_means_the_same() {
    let site = shop().await;
    let joined = json!({"orderLines": [{"count": 1}, {"count": 2}], "log": "a\"b"});
    let overwritten = json!({"colour": "ff", "total": {"__overwrite__": 5}});
    for (colour, update, result) in [
        ("0", Value::Null, json!({})),
        ("1", joined.clone(), joined),
        ("2", overwritten.clone(), overwritten),
        (
            "3",
            json!([{"total": 1}, {"total": 2}]),
            json!({"total": {"$writes": [1, 2]}}),
        ),
    ] {
        let mut events = site
            .stream("POST /runs/stream", run(json!({"colour": colour})))
            .await;
        assert_eq!(events.find("custom").await.data, json!({"pretty": true}));
        assert_eq!(events.find("updates").await.data, json!({"change": update}));
        assert_eq!(events.find("tasks").await.data["result"], result);
    }
}

#[tokio::test]
async fn a_key_has_the_schema_of_its_type_if_there_is_one() {
    let schema = &shop().await.get("/assistants/shop/schemas").await["input_schema"];
    let expected = json!({
        "orderLines": {"type": "array", "items": {"$ref": "#/$defs/Line"}},
        "colour": {},
        "total": {"type": "integer", "format": "uint32", "minimum": 0},
        "log": {"type": "string"},
        "shapeless": {},
    });
    assert_eq!(schema["properties"], expected);
    assert_eq!(schema["$defs"]["Line"]["required"], json!(["count"]));
}
