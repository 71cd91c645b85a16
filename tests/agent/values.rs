//! Tools that are made at run time, beside functions.

use std::sync::Arc;

use graph_runtime::model::{Block, Content, Image, ToolCall, ToolSpec};
use graph_runtime::prelude::*;

use crate::support::{Node, asking, mail, node, results, run, runner};

struct Fixed(&'static str, Content);

#[async_trait::async_trait]
impl Tool for Fixed {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(self.0, "Always says the same.", json!({}))
    }

    async fn call(&self, _: &ToolCall) -> Result<Content> {
        Ok(self.1.clone())
    }
}

fn named(name: &'static str) -> Fixed {
    Fixed(name, name.into())
}

#[tokio::test]
async fn values_and_collections_join_functions_in_one_node() {
    let found: Vec<Box<dyn Tool>> = vec![Box::new(named("b")), Box::new(named("c"))];
    let shared: Arc<dyn Tool> = Arc::new(named("d"));
    let tools = node(tools![
        ..named("a"),
        mail,
        ..found,
        ..Some(shared),
        ..None::<Fixed>,
        ..[named("e")]
    ]);
    assert_eq!(
        tools
            .specs()
            .iter()
            .map(|spec| &spec.name)
            .collect::<Vec<_>>(),
        ["a", "mail", "b", "c", "d", "e"]
    );
    let calls = [
        ("c", json!({})),
        ("mail", json!({"to": "x"})),
        ("d", json!({})),
    ];
    assert_eq!(run(tools, calls).await, ["c", "mailed x", "d"]);
}

#[tokio::test]
async fn a_value_never_sees_broken_arguments() {
    let told = run(Node::new(named("a")).unwrap(), [("a", json!([1]))]).await;
    assert_eq!(told, ["Error: the arguments must be a JSON object"]);
}

#[test]
fn lists_join_whatever_their_variables_are_called() {
    let tools = named("a");
    let tools = tools![mail, ..tools];
    assert_eq!(node(tools.and(named("b"))).specs().len(), 3);
}

#[test]
fn names_must_be_distinct_and_fit_for_providers() {
    let error = Node::new(tools![mail, ..named("mail")]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "two tools are named `mail`; rename or drop one"
    );
    for name in ["", "two words", "a.b"] {
        assert!(
            Node::new(named(name))
                .unwrap_err()
                .to_string()
                .contains(&format!("cannot be named {name:?}"))
        );
    }
}

#[tokio::test]
async fn a_long_result_is_cut_between_characters_and_says_so() {
    let blocks = [
        Block::from("ab"),
        "서울".into(),
        Image::from_url("picture.png").into(),
        "c".into(),
    ];
    let tools =
        node(tools![..Fixed("long", blocks.into()), ..named("sixsix")]).with_max_result_bytes(6);
    let chat = runner(tools)
        .0
        .invoke(asking([("long", json!({})), ("sixsix", json!({}))]))
        .await
        .unwrap();
    assert_eq!(
        results(&chat.messages),
        ["ab서\n[Cut: this is the first 5 of 9 bytes.]", "sixsix"]
    );
    assert!(
        chat.messages[1]
            .blocks()
            .iter()
            .any(|block| matches!(block, Block::Image(_)))
    );

    let by_default = run(
        node(tools![..Fixed("huge", "x".repeat(1 << 20).into())]),
        [("huge", json!({}))],
    )
    .await;
    assert!(by_default[0].ends_with("x\n[Cut: this is the first 100000 of 1048576 bytes.]"));
}
