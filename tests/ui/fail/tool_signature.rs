use graph_runtime::prelude::*;

#[tool(name = "two words")]
//~ a tool cannot be named "two words"
//~ fix: two words ==> two_words
fn named() {}

#[tool(nmae = "other")]
//~ did you mean `name`?
//~ fix: nmae ==> name
fn misspelt() {}

#[tool]
fn generic<T>(_value: T) {}
//~ a tool cannot be generic
//~ fix: <T>(_value: T) ==> (_value: u8)

#[tool]
fn unnamed((_x, _y): (u8, u8)) {}
//~ the model needs a name for this argument
//~ fix: (_x, _y) ==> _point

#[tool]
fn changes(_state: &mut AgentState) {}
//~ a tool cannot take `&mut`
//~ fix: &mut AgentState ==> &AgentState

#[tool]
fn borrows(_words: Vec<&str>) {}
//~ this argument cannot be borrowed
//~ fix: &str ==> String

#[tool]
fn owns(_cx: Context) {}
//~ a tool borrows its context
//~ fix: Context ==> &Context

#[tool]
//~ `#[tool]` goes on a function
//~ fix: #[tool] ==>
struct Search;

impl Search {
    #[tool]
    //~ fix: #[tool] ==>
    fn method(&self) {}
    //~ a tool cannot take `self`
}

fn node() -> Result<ToolNode<(), Update![AgentState: messages]>> {
    ToolNode::new(tools![named, misspelt, generic, unnamed, changes, borrows, owns])
}

fn main() {}
