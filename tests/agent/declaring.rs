//! What `#[tool]` makes of a function.

use std::collections::BTreeMap;

use graph_runtime::model::{Block, Image, ToolCall};
use graph_runtime::prelude::*;

use crate::support::{Chat, Deps, asking, node, results, run, runner};

#[derive(Debug, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Unit {
    Celsius,
    Fahrenheit,
}

/// Looks up the weather.
///
/// Use it for today only:
///   - not for forecasts.
#[tool(name = "get-weather")]
async fn weather(
    /// The city's name.
    city: &str,
    _chat: &Chat,
    unit: Option<Unit>,
    r#type: Option<&str>,
    #[serde(default, rename = "for")] hours: &[u8],
    _cx: &Context<Deps>,
    _ignored: Option<bool>,
) -> String {
    format!("{city} {unit:?} {type:?} {hours:?}")
}

#[test]
fn the_spec_comes_from_the_signature_and_its_comments() {
    let tools = node(tools![weather]);
    let spec = &tools.specs()[0];
    assert_eq!(spec.name, "get-weather");
    assert_eq!(
        spec.description,
        "Looks up the weather.\n\nUse it for today only:\n  - not for forecasts."
    );
    let mut shown: Vec<_> = spec.parameters["properties"]
        .as_object()
        .unwrap()
        .keys()
        .collect();
    shown.sort();
    assert_eq!(shown, ["city", "for", "ignored", "type", "unit"]);
    assert_eq!(
        spec.parameters["properties"]["city"],
        json!({"type": "string", "description": "The city's name."})
    );
    assert_eq!(spec.parameters["required"], json!(["city"]));
}

#[tokio::test]
async fn arguments_arrive_intact() {
    let all = json!({"city": "a \"b\"\n", "unit": "celsius", "type": "x", "for": [1, 2]});
    let calls = [
        ("get-weather", json!({"city": "서울 날씨는 어때?"})),
        ("get-weather", all),
    ];
    assert_eq!(
        run(node(tools![weather]), calls).await,
        [
            "서울 날씨는 어때? None None []",
            "a \"b\"\n Some(Celsius) Some(\"x\") [1, 2]"
        ]
    );
}

mod elsewhere {
    /// Adds.
    #[graph_runtime::tool]
    pub fn add(mut a: i64, add: i64) -> i64 {
        a += add;
        a
    }
}

#[tokio::test]
async fn the_function_stays_a_function() {
    use elsewhere::add;
    assert_eq!(add(2, 3), 5);
    assert_eq!(
        run(node(tools![add]), [("add", json!({"a": 2, "add": 3}))]).await,
        ["5"]
    );
    let add = node(tools![elsewhere::add]);
    assert_eq!(add.specs()[0].description, "Adds.");
}

#[tool]
fn whose(chat: &Chat, cx: &Context<Deps>, call: &ToolCall) -> String {
    format!("{} {} {}", chat.owner, cx.task().node, call.id())
}

#[tool]
fn own_id(call: &ToolCall) -> &str {
    call.id()
}

#[tokio::test]
async fn the_state_the_context_and_the_call_are_lent() {
    let input = asking([("whose", json!({})), ("own_id", json!({}))]).owner("me");
    let chat = runner(node(tools![whose, own_id]))
        .0
        .invoke(input)
        .await
        .unwrap();
    assert_eq!(results(&chat.messages), ["me tools c0", "c1"]);
    assert_eq!(chat.messages[1].name(), Some("whose"));
}

#[tool]
fn first_word<'a>(text: &'a str, _unused: Option<&str>) -> Option<&'a str> {
    text.split(' ').find(|word| !word.is_empty())
}

#[tool]
fn record(fails: bool) -> Result<BTreeMap<&'static str, (u8, bool)>, String> {
    if fails {
        Err("no record".into())
    } else {
        Ok([("a", (1, true))].into())
    }
}

#[tool]
fn nothing() {}

#[tool]
fn only_writes() -> std::io::Result<Update![Chat: owner]> {
    Ok(Chat::update().owner("tool"))
}

#[tool]
async fn picture() -> Image {
    Image::from_bytes("image/png", [1, 2, 3])
}

#[tokio::test]
async fn text_stays_text_and_data_becomes_json() {
    let input = asking([
        ("first_word", json!({"text": "\"a\" b"})),
        ("first_word", json!({"text": ""})),
        ("record", json!({"fails": false})),
        ("record", json!({"fails": true})),
        ("nothing", json!({})),
        ("only_writes", json!({})),
        ("picture", json!({})),
    ]);
    let tools = node(tools![first_word, record, nothing, only_writes, picture]);
    let chat = runner(tools).0.invoke(input).await.unwrap();
    assert_eq!(
        results(&chat.messages),
        [
            "\"a\"",
            "null",
            r#"{"a":[1,true]}"#,
            "Error: no record",
            "Done.",
            "Done.",
            ""
        ]
    );
    assert!(matches!(chat.messages[7].blocks(), [Block::Image(_)]));
    assert_eq!(chat.owner, "tool");
}

#[tool]
async fn remember(fact: String, cx: &Context<Deps>) -> Result<()> {
    cx.store()?.put(["facts"], "last", &fact).await?;
    Ok(())
}

#[tokio::test]
async fn a_tool_can_use_the_store() {
    let store = Store::from(InMemory::new());
    let graph = runner(node(tools![remember])).0.with_store(store.clone());
    graph
        .invoke(asking([("remember", json!({"fact": "tea"}))]))
        .await
        .unwrap();
    assert_eq!(
        store
            .get::<String>(["facts"], "last")
            .await
            .unwrap()
            .unwrap()
            .value,
        "tea"
    );
}

#[tool]
async fn conditional(
    #[cfg(false)] absent: NoSuchType,
    #[cfg(false)] state: &NoSuchState,
    #[cfg(test)] size: u8,
    #[cfg(not(test))] size: String,
    #[cfg_attr(test, serde(default, rename = "unit"), doc = "Of the size.")] name: String,
    #[cfg_attr(false, serde(rename = "never"))]
    #[cfg_attr(true, cfg(test))]
    chat: &Chat,
) -> String {
    format!("{size}{name}{}", chat.owner)
}

#[tool]
#[cfg(false)]
fn absent(_: NoSuchType) {}

#[tokio::test]
async fn cfg_decides_which_parameters_and_tools_there_are() {
    let tools = node(tools![
        #[cfg(test)]
        conditional,
        #[cfg(false)]
        absent,
        #[cfg(false)]
        ..no_such_list(),
    ]);
    let [spec] = &tools.specs()[..] else {
        panic!("{:?}", tools.specs())
    };
    assert_eq!(spec.parameters["properties"].as_object().unwrap().len(), 2);
    assert_eq!(
        spec.parameters["properties"]["unit"]["description"],
        "Of the size."
    );
    let calls = [
        ("conditional", json!({"size": 1})),
        ("conditional", json!({"size": 2, "unit": "kg"})),
    ];
    assert_eq!(run(tools, calls).await, ["1", "2kg"]);
}
