use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Chat {
    #[reducer(messages)]
    messages: Vec<Message>,
    refunded: bool,
}

struct Deps;
struct Shop;

#[tool]
fn order(_cx: &Context<Shop>) {}
//~ fix: Shop ==> Deps

#[tool]
fn recap(_state: &AgentState) {}
//~ fix: AgentState ==> Chat

#[tool]
fn forget() -> Update![AgentState: answer] {
    AgentState::update().answer(None)
}

type Node = ToolNode<Deps, Update![Chat]>;

fn other_deps() -> Result<Node> {
    ToolNode::new(tools![order])
    //~ Context<Shop>`, but its `ToolNode` lends `&Chat` and `&Context<Deps>`
}

fn other_state() -> Result<Node> {
    ToolNode::new(tools![recap])
    //~ AgentState`, but its `ToolNode` lends `&Chat`
}

fn other_update() -> Result<Node> {
    ToolNode::new(tools![forget])
    //~ fix: forget ==>
    //~ AgentState`, but its `ToolNode` is over `Chat`
}

fn main() {}
