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
pub trait WithUpdate<U, T> {
    fn split(self) -> (T, U);
}

// With the impls of `HoldsUpdate` directly on `WithUpdate`, rustc would quote the one that comes closest.
#[diagnostic::do_not_recommend]
impl<U, T, Returned: HoldsUpdate<U, Result = T>> WithUpdate<U, T> for Returned {
    fn split(self) -> (T, U) {
        self.into_pair()
    }
}

pub trait HoldsUpdate<U> {
    type Result;
    fn into_pair(self) -> (Self::Result, U);
}

impl<T, U> HoldsUpdate<U> for (T, U) {
    type Result = T;
    fn into_pair(self) -> (T, U) {
        self
    }
}

impl<U> HoldsUpdate<U> for U {
    type Result = ();
    fn into_pair(self) -> ((), U) {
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

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "neither text nor `Serialize`",
    note = "a tool returns text, an image or anything `Serialize`, or a `Result` of one",
    note = "to write to the state too, spell the update in the return type: `(String, Update![State: key])`"
)]
pub trait ToolResult<Form> {
    fn content(self, form: Form) -> Result<Content>;
}

#[diagnostic::do_not_recommend]
impl<T: Into<Content>> ToolResult<AsItIs> for T {
    #[inline]
    fn content(self, _: AsItIs) -> Result<Content> {
        Ok(self.into())
    }
}

#[diagnostic::do_not_recommend]
impl ToolResult<AsDone> for () {
    fn content(self, _: AsDone) -> Result<Content> {
        Ok("Done.".into())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> ToolResult<AsJson> for T {
    fn content(self, _: AsJson) -> Result<Content> {
        let json = serde_json::to_string(&self)
            .map_err(|error| format!("the tool ran, but its result is not JSON: {error}"))?;
        // Text in any other wrapping, such as `&str` or `Option<String>`, stays text too.
        Ok(if json.starts_with('"') {
            serde_json::from_str::<String>(&json)?
        } else {
            json
        }
        .into())
    }
}
