//! Takes apart what a `#[tool]` function returns.

use serde::Serialize;

use crate::Result;
use crate::model::{Block, Content, Image};
use crate::state::State;
use crate::state::update::{Updates, Writes};

#[diagnostic::on_unimplemented(
    message = "a tool that writes to the state cannot return `{Self}`",
    label = "returns `{Self}`",
    note = "return `(result, update)` or the update alone, or a `Result` of either"
)]
pub trait WithUpdate<U> {
    type Result;
    fn split(self) -> (Self::Result, U);
}

#[diagnostic::do_not_recommend]
impl<T, U> WithUpdate<U> for (T, U) {
    type Result = T;
    fn split(self) -> (T, U) {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<U> WithUpdate<U> for U {
    type Result = ();
    fn split(self) -> ((), U) {
        ((), self)
    }
}

#[diagnostic::on_unimplemented(
    message = "this tool updates `{S}`, but its `ToolNode` is over `{Self}`",
    label = "updates `{S}`",
    note = "a tool can only write to the state of the node that runs it"
)]
pub trait TakesUpdatesOf<S>: State {
    fn take(update: impl Updates<S>) -> Writes<Self>;
}

#[diagnostic::do_not_recommend]
impl<S: State> TakesUpdatesOf<S> for S {
    fn take(update: impl Updates<S>) -> Writes<S> {
        update.into_writes()
    }
}

/// `(&result).form()` finds this for what is content already.
pub trait IsContent {
    #[inline]
    fn form(&self) -> AsItIs {
        AsItIs
    }
}

impl IsContent for String {}
impl IsContent for Content {}
impl IsContent for Image {}
impl IsContent for Block {}
impl IsContent for Vec<Block> {}

/// `(&result).form()` finds this for a tool that returns nothing.
pub trait IsNothing {
    fn form(&self) -> AsDone {
        AsDone
    }
}

impl IsNothing for () {}

/// `(&result).form()` falls back to this for anything else.
pub trait IsData {
    #[inline]
    fn form(&self) -> AsJson {
        AsJson
    }
}

impl<T> IsData for &T {}

pub struct AsItIs;
pub struct AsDone;
pub struct AsJson;

impl AsItIs {
    #[inline]
    pub fn content(self, result: impl Into<Content>) -> Result<Content> {
        Ok(result.into())
    }
}

impl AsDone {
    pub fn content(self, (): ()) -> Result<Content> {
        Ok("Done.".into())
    }
}

impl AsJson {
    pub fn content(self, result: impl ToolResult) -> Result<Content> {
        let json =
            result.to_json().map_err(|error| format!("the tool ran, but its result is not JSON: {error}"))?;
        // Text in any other wrapping, such as `&str` or `Option<String>`, stays text too.
        Ok(if json.starts_with('"') { serde_json::from_str::<String>(&json)? } else { json }.into())
    }
}

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "neither text nor `Serialize`",
    note = "a tool returns text, an image or anything `Serialize`, or a `Result` of one",
    note = "to write to the state too, spell the update in the return type: `(String, Update![State: key])`"
)]
pub trait ToolResult {
    fn to_json(&self) -> serde_json::Result<String>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> ToolResult for T {
    fn to_json(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }
}
