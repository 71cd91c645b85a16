//! The macros of `graph-runtime`. Depend on that crate, which re-exports them.
//!
//! Each goes through parse, check and expand. Mistakes are gathered in a report and never stop the
//! expansion, so that independent ones show together and none causes further errors.

// The examples need `graph-runtime`, which a doctest of this crate would build a second time, for the host.
// So `not(doctest)` leaves them out here, and the workspace's root package runs them.

mod cfg;
mod graph;
#[cfg(test)]
mod mutations;
mod report;
mod runtime_path;
mod state;
mod tokens;
mod tool;
mod update;

use proc_macro::TokenStream;

/// Makes a struct the state of a graph. Each field is a key.
///
/// | On a field | A write does this |
/// |---|---|
/// | nothing | Replaces the value. |
/// | `#[reducer(append)]` | Adds to a `Vec`, `VecDeque` or `String`. |
/// | `#[reducer(sum)]` | Adds to a number. Overflow is an error. |
/// | `#[reducer(merge)]` | Adds entries to a map or set. |
/// | `#[reducer(messages)]` | Adds, replaces or removes messages by id. |
/// | `#[reducer(with = f)]` | Calls `f(&mut value, update)`. Add `update = Type` if that is not the key's type. |
///
/// On the struct, `#[state(validate = f)]` checks the state after input, edits and each step, and
/// `#[state(version = 1, migrate = f)]` upgrades stored threads.
///
/// `#[serde(..)]` and `#[schemars(..)]` apply to how keys are stored and served, with or without those
/// crates' derives. `#[state(ignore_serde(flatten, ..))]` leaves the listed attributes to serde's own.
///
/// For a struct `Chat`, the derive also declares the builder `ChatUpdate`, with a setter for each key and
/// a `replace_*` setter for each key with a reducer.
#[cfg_attr(not(doctest), doc = include_str!("examples/state.md"))]
#[proc_macro_derive(State, attributes(reducer, state, serde, schemars))]
pub fn derive_state(input: TokenStream) -> TokenStream {
    runtime_path::look_up();
    state::derive(input.into()).into()
}

/// The type of an update that may set the listed keys: `Update![Chat: messages, refunded]`.
///
/// As a node's return type, it tells the race check what the node may write. The order of the keys does not
/// matter. `Update![Chat]` lists every key and every `replace_*`.
#[cfg_attr(not(doctest), doc = include_str!("examples/update.md"))]
#[proc_macro]
#[allow(non_snake_case)]
pub fn Update(input: TokenStream) -> TokenStream {
    runtime_path::look_up();
    update::expand(input.into()).into()
}

/// Declares a graph: `pub Name<State, Deps> { .. }`, where `Deps` may be left out.
///
/// | Syntax | Meaning |
/// |---|---|
/// | `node a, b;` `node c = path::f;` `node d = pass;` | Declares nodes. |
/// | `a -> b -> c;` | Edges. |
/// | `a -> [b, c];` | Both run in the next step. |
/// | `[b, c] -> d;` | `d` waits for both. |
/// | `a -> match f { P => b, Q => [c, d], _ => END };` | `f(&state)` picks an arm. |
/// | `a -> match each f { .. };` | Each of the values from `f` picks an arm. |
/// | `a -> match { .. };` | `a` returns `(update, choice)`. |
/// | `a -> send(f) -> w;` | One task of `w` for each item of `f(&state)`. |
/// | `input: [question]; output: [answer];` | The keys that a run takes and returns. |
/// | `node s = graph Child;` | A subgraph over the same state. |
/// | `node s = graph Child(logs = errors) -> (failures = report);` | A subgraph over another state. |
///
/// A node takes the attributes `retry(..)`, `timeout(5s)`, `cache(key = f)`, `defer`, `on_error(handler)`,
/// `pause_before`, `pause_after`, `replayable` and `alias(old_name)`.
///
/// The declared type has `new`, `diagram` and the `with_*` methods, and dereferences to a `Graph`.
#[cfg_attr(not(doctest), doc = include_str!("examples/graph.md"))]
#[proc_macro]
pub fn graph(input: TokenStream) -> TokenStream {
    runtime_path::look_up();
    graph::expand(input.into()).into()
}

/// Makes a function, async or not, a tool that a model can call. List it in [`tools!`].
///
/// The tool has the function's name, unless `#[tool(name = "..")]` gives another, and its doc comment as
/// the description. The function itself stays as it is, so a test can call it.
///
/// | Parameter | Meaning |
/// |---|---|
/// | `name: T` | An argument from the model. `T` is `Deserialize` and `JsonSchema`. It may have a doc comment, and `#[serde(..)]` and `#[schemars(..)]` as a field would. |
/// | `name: &str`, `name: &[T]` | The same, borrowed. |
/// | `name: Option<T>` | An argument that the model may leave out. |
/// | `&State`, `&Context<Deps>`, `&ToolCall` | Hidden from the model: the node's state, the call's own context, and the call with its id. |
///
/// | Return type, alone or in a `Result` | The model gets |
/// |---|---|
/// | Text, `Image` or `Content` | It, as it is. |
/// | Any other `Serialize` | Its JSON. |
/// | `()` | `Done.` |
/// | `(T, Update![State: keys])`, or the update alone | `T`; the update goes to the state. |
#[cfg_attr(not(doctest), doc = include_str!("examples/tool.md"))]
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    runtime_path::look_up();
    tool::attribute(options.into(), item.into()).into()
}

/// Lists tools for `ToolNode::new`: `tools![add, divide, ..search]`.
///
/// A name is a [`#[tool]`](macro@tool) function. After `..` comes a value that implements `Tool`, or a
/// `Vec`, array or `Option` of them, or another list.
#[cfg_attr(not(doctest), doc = include_str!("examples/tools.md"))]
#[proc_macro]
pub fn tools(input: TokenStream) -> TokenStream {
    runtime_path::look_up();
    tool::list(input.into()).into()
}
