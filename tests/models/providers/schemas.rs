#![expect(dead_code, reason = "most fields only shape a schema")]

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::mock::{Answer, Mock, PROTOCOLS, Seen};

#[derive(Deserialize, JsonSchema)]
struct Review {
    reasons: Vec<String>,
    /// Out of five.
    #[schemars(range(max = 5))]
    grade: u8,
    action: Action,
    author: Option<Author>,
}

#[derive(Deserialize, JsonSchema)]
struct Author {
    #[serde(default)]
    properties: String,
}

#[derive(Deserialize, JsonSchema)]
enum Action {
    Accept,
    Revise { pages: u32 },
}

#[derive(Deserialize, JsonSchema)]
struct Tree {
    /// Its branches.
    children: Vec<Tree>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Plant {
    Tree(Tree),
}

/// Returns the request, and the schema in it if the provider is to enforce it.
async fn ask<T: DeserializeOwned + JsonSchema>(name: &str, reply: Value) -> (Seen, Option<Value>) {
    let mock = Mock::start([Answer::text(reply)]).await;
    mock.model(name)
        .structured::<T>()
        .invoke("Go")
        .await
        .unwrap_or_else(|error| panic!("{name}: {error}"));
    let sent = mock.last();
    let places = [
        "/text/format",
        "/response_format/json_schema",
        "/output_config/format",
    ];
    let format = places
        .iter()
        .find_map(|place| sent.body.pointer(place))
        .filter(|format| format["strict"] != false);
    let schema = format.map(|format| format["schema"].clone());
    (sent, schema)
}

#[tokio::test]
async fn a_schema_is_enforced_with_its_fields_in_declared_order() {
    for name in PROTOCOLS {
        let (sent, schema) =
            ask::<Review>(name, json!({"reasons": [], "grade": 5, "action": "Accept"})).await;
        let places = ["reasons", "grade", "action"]
            .map(|field| sent.text.find(&format!("\"{field}\":{{")).unwrap());
        assert!(places.is_sorted(), "{name}");
        let grade = &schema.unwrap()["properties"]["grade"];
        assert!(
            grade["maximum"] == 5
                || grade["description"] == "Out of five. (maximum: 5, minimum: 0)",
            "{grade}"
        );
        assert!(
            ask::<Action>(name, json!({"value": {"Revise": {"pages": 2}}}))
                .await
                .1
                .is_some()
        );
    }
}

#[tokio::test]
async fn a_schema_that_cannot_be_enforced_still_guides_the_model() {
    for name in PROTOCOLS {
        let (sent, enforced) = ask::<HashMap<String, u32>>(name, json!({"a": 1})).await;
        assert!(
            enforced.is_none() && sent.text.contains("additionalProperties"),
            "{name}"
        );
        assert!(
            ask::<(u8, Value)>(name, json!({"value": [1, null]}))
                .await
                .1
                .is_none()
        );

        let (sent, enforced) = ask::<Tree>(name, json!({"children": []})).await;
        assert!(
            enforced.is_some() != name.starts_with("anthropic")
                && sent.text.contains("Its branches."),
            "{name}"
        );
        ask::<Vec<Tree>>(name, json!({"value": []})).await;
        let (sent, _) =
            ask::<Plant>(name, json!({"value": {"kind": "Tree", "children": []}})).await;
        assert!(sent.text.contains("kind"), "{name}");
    }
}
