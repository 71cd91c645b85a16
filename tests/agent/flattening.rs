//! Tools whose arguments are flattened.
#![expect(dead_code, reason = "the tools only print their arguments")]

use std::collections::BTreeMap;

use graph_runtime::prelude::*;
use serde_json::Value;

use crate::support::{node, run};

macro_rules! actions {
    ($($tool:ident($name:ident $(, $tagging:meta)*);)*) => {$(
        #[derive(Debug, Deserialize, JsonSchema)]
        #[serde(rename_all = "lowercase" $(, $tagging)*)]
        enum $name {
            /// Pays back.
            Refund {
                #[serde(alias = "amount")]
                cents: u32,
                note: Option<String>,
            },
            Cancel { reason: String },
            Wait,
        }

        #[tool]
        fn $tool(order: u32, #[serde(flatten)] action: $name) -> String {
            format!("{order} {action:?}")
        }
    )*};
}

actions! {
    internal(Internal, tag = "kind");
    adjacent(Adjacent, tag = "kind", content = "with");
    external(External);
    untagged(Untagged, untagged);
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Request {
    #[serde(alias = "by")]
    user: String,
    #[serde(flatten)]
    action: Internal,
}

#[tool]
fn nested(request: Request) -> String {
    format!("{request:?}")
}

#[tool]
fn twice(#[serde(flatten)] request: Request) -> String {
    format!("{request:?}")
}

#[tool]
fn optional(order: u32, #[serde(flatten)] action: Option<Internal>) -> String {
    format!("{order} {action:?}")
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Page {
    #[serde(alias = "limit")]
    size: u8,
    from: Option<u8>,
}

#[tool]
fn paged(#[serde(flatten)] page: Option<Page>) -> String {
    format!("{page:?}")
}

#[tool]
fn counts(order: u32, #[serde(flatten)] counts: BTreeMap<String, u8>) -> String {
    format!("{order} {counts:?}")
}

#[tool]
fn both(#[serde(flatten)] first: Internal, #[serde(flatten)] second: External) -> String {
    format!("{first:?} {second:?}")
}

fn all() -> crate::support::Node {
    node(tools![
        internal, adjacent, external, untagged, nested, twice, optional, paged, counts, both
    ])
}

async fn result(tool: &str, arguments: Value) -> String {
    run(all(), [(tool, arguments)]).await.remove(0)
}

#[tokio::test]
async fn every_kind_of_flattened_argument_arrives() {
    let (refund, request) = (
        "1 Refund { cents: 5, note: None }",
        r#"Request { user: "ada", action: Wait }"#,
    );
    for (tool, arguments, expected) in [
        (
            "internal",
            json!({"order": 1, "kind": "refund", "cents": 5}),
            refund,
        ),
        (
            "internal",
            json!({"order": 1, "kind": "refund", "amount": 5}),
            refund,
        ),
        ("internal", json!({"order": 1, "kind": "wait"}), "1 Wait"),
        (
            "adjacent",
            json!({"order": 1, "kind": "refund", "with": {"cents": 5}}),
            refund,
        ),
        ("adjacent", json!({"order": 1, "kind": "wait"}), "1 Wait"),
        (
            "external",
            json!({"order": 1, "refund": {"cents": 5}}),
            refund,
        ),
        ("external", json!({"order": 1, "wait": null}), "1 Wait"),
        ("untagged", json!({"order": 1, "cents": 5}), refund),
        (
            "untagged",
            json!({"order": 1, "reason": "late"}),
            r#"1 Cancel { reason: "late" }"#,
        ),
        (
            "nested",
            json!({"request": {"user": "ada", "kind": "wait"}}),
            request,
        ),
        ("twice", json!({"user": "ada", "kind": "wait"}), request),
        ("twice", json!({"by": "ada", "kind": "wait"}), request),
        ("optional", json!({"order": 1}), "1 None"),
        (
            "optional",
            json!({"order": 1, "kind": "wait"}),
            "1 Some(Wait)",
        ),
        (
            "optional",
            json!({"order": 1, "kind": "refund", "amount": 5}),
            "1 Some(Refund { cents: 5, note: None })",
        ),
        ("paged", json!({}), "None"),
        (
            "paged",
            json!({"limit": 5}),
            "Some(Page { size: 5, from: None })",
        ),
        ("counts", json!({"order": 1, "a": 2}), r#"1 {"a": 2}"#),
        ("both", json!({"kind": "wait", "wait": null}), "Wait Wait"),
    ] {
        assert_eq!(
            result(tool, arguments.clone()).await,
            expected,
            "{tool}: {arguments}"
        );
    }
}

#[tokio::test]
async fn an_argument_that_nothing_takes_is_an_error() {
    for (tool, arguments, phrase) in [
        (
            "internal",
            json!({"order": 1, "kind": "wait", "x": 0}),
            "unknown field `x`, expected `kind`, `order`",
        ),
        (
            "internal",
            json!({"order": 1, "kind": "cancel", "reason": "", "cents": 5}),
            "unknown field `cents`",
        ),
        (
            "internal",
            json!({"order": 1, "kind": "other"}),
            "unknown variant `other`",
        ),
        (
            "adjacent",
            json!({"order": 1, "kind": "wait", "cents": 5}),
            "unknown field `cents`",
        ),
        (
            "external",
            json!({"order": 1, "wait": null, "cancel": {"reason": ""}}),
            "unknown field",
        ),
        (
            "untagged",
            json!({"order": 1, "cents": 5, "reason": "late"}),
            "unknown field `reason`",
        ),
        (
            "untagged",
            json!({"order": 1, "cents": "5", "reason": "late"}),
            "unknown field `cents`",
        ),
        (
            "twice",
            json!({"by": "ada", "kind": "wait", "x": 0}),
            "unknown field `x`",
        ),
        (
            "optional",
            json!({"order": 1, "kind": "refund"}),
            "missing field `cents`",
        ),
        (
            "optional",
            json!({"order": 1, "kind": "refund", "cents": "5"}),
            "invalid type",
        ),
        ("optional", json!({"order": 1, "x": 0}), "unknown field `x`"),
        ("paged", json!({"size": "5"}), "invalid type"),
        ("paged", json!({"from": 1}), "missing field `size`"),
        ("counts", json!({"order": 1, "a": "many"}), "invalid type"),
    ] {
        let result = result(tool, arguments.clone()).await;
        assert!(
            result.starts_with("Error") && result.contains(phrase),
            "{tool}: {arguments}: {result}"
        );
    }
}

#[test]
fn the_schema_is_one_object_that_says_what_goes_together() {
    let tools = all();
    let schema = |name: &str| {
        &tools
            .specs()
            .iter()
            .find(|spec| spec.name == name)
            .unwrap()
            .parameters
    };
    for spec in tools.specs().iter() {
        let refused = ["oneOf", "anyOf", "allOf", "enum", "not", "$ref"];
        assert!(
            refused
                .iter()
                .all(|keyword| spec.parameters.get(keyword).is_none()),
            "{spec:?}"
        );
        assert_eq!(spec.parameters["type"], "object");
        assert_eq!(
            spec.parameters["additionalProperties"] == false,
            spec.name != "counts",
            "{spec:?}"
        );
    }
    let internal = schema("internal");
    assert_eq!(
        internal["properties"]["kind"],
        json!({"type": "string", "enum": ["refund", "cancel", "wait"]})
    );
    assert_eq!(internal["properties"]["reason"], json!({"type": "string"}));
    assert_eq!(internal["required"], json!(["order", "kind"]));
    assert_eq!(
        internal["description"],
        "Give one of these sets of arguments:\n\
         - order, kind = \"refund\", cents, note (optional): Pays back.\n\
         - order, kind = \"cancel\", reason\n\
         - order, kind = \"wait\""
    );
    assert_eq!(
        schema("adjacent")["properties"]["with"]["anyOf"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(
        schema("external")["properties"]["wait"],
        json!({"type": "null"})
    );
    assert_eq!(schema("optional")["required"], json!(["order"]));
    assert_eq!(schema("counts")["additionalProperties"]["type"], "integer");
}
