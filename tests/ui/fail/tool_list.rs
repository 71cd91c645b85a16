use graph_runtime::prelude::*;

type Node = ToolNode<(), Update![AgentState: messages]>;

#[tool]
fn add() {}

fn unlisted() -> Result<Node> {
    ToolNode::new(add)
    //~ list `#[tool]` functions as `tools![first, second]`
    //~ fix: (add) ==> (tools![add])
}

fn undotted(helper: Agent) -> Result<Node> {
    ToolNode::new(tools![add, helper.into_tool("helper", "Helps.")])
    //~ goes after two dots
    //~ fix: helper.into ==> ..helper.into
}

fn main() {}
