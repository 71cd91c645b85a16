//! Putting tool calls together from streamed fragments.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::model::message::fresh_id;
use crate::model::provider::wire::exchange::check_room_for_block;
use crate::model::provider::wire::json::{Scanner, Text, keep, minify, or_empty, parse};
use crate::model::tokens::Pieces;
use crate::model::{Block, ModelError, ProviderData, TokenKind, ToolCall};

const LONGEST_NAME: usize = 128;

/// A tool call on the wire, or a fragment of one.
#[derive(Deserialize)]
pub(super) struct Fragment<'a> {
    index: Option<i64>,
    #[serde(borrow)]
    id: Option<Text<'a>>,
    function: Option<Function<'a>>,
    extra_content: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    name: Option<Text<'a>>,
    arguments: Option<&'a RawValue>,
}

#[derive(Default)]
pub(super) struct Calls(Vec<PartialCall>);

struct PartialCall {
    index: Option<i64>,
    /// The server's id, which may be empty or the same as another call's.
    given_id: String,
    id: Arc<str>,
    name: Arc<str>,
    arguments: String,
    /// Has read `arguments`.
    scanner: Scanner,
    extra_content: Option<ProviderData>,
}

impl Calls {
    /// Adds a whole call or, given `pieces`, a fragment from a stream.
    pub fn add(
        &mut self,
        fragment: Fragment<'_>,
        provider: &str,
        pieces: Option<&mut Pieces>,
    ) -> Result<(), ModelError> {
        let Function { name, arguments } = fragment.function.unwrap_or_default();
        let index = fragment.index;
        let id = or_empty(fragment.id);
        let name = or_empty(name);
        let arguments = match arguments.map(RawValue::get) {
            Some(quoted) if quoted.starts_with('"') => parse::<Text<'_>>(quoted)?.0,
            // Some servers send the object itself in place of its text.
            object => Cow::Owned(minify(object.unwrap_or_default())),
        };

        let continued = pieces
            .as_ref()
            .and_then(|_| self.continued_by(index, &id, &name, &arguments));
        let position = continued.map_or_else(|| self.open(index), Ok)?;
        if !id.is_empty() && self.0[position].given_id.is_empty() {
            if self.0.iter().all(|call| *call.id != *id) {
                self.0[position].id = (*id).into();
            }
            self.0[position].given_id = id.into_owned();
        }
        let call = &mut self.0[position];
        if !name.is_empty() && *call.name != *name {
            call.name = [&call.name, &*name].concat().into();
        }
        call.arguments += &arguments;
        arguments.bytes().for_each(|byte| call.scanner.feed(byte));
        if let Some(extra_content) = fragment.extra_content {
            call.extra_content = Some(keep(provider, &extra_content));
        }
        if let Some(pieces) = pieces {
            pieces.push((
                TokenKind::ToolCall {
                    id: call.id.clone(),
                    name: call.name.clone(),
                },
                arguments.into(),
            ));
        }
        Ok(())
    }

    /// Servers leave out or repeat both the index and the id, so a fragment continues the latest call that
    /// neither rules out, unless that call is complete and the fragment starts over.
    fn continued_by(
        &self,
        index: Option<i64>,
        id: &str,
        name: &str,
        arguments: &str,
    ) -> Option<usize> {
        let position = self.0.iter().rposition(|call| {
            index
                .zip(call.index)
                .is_none_or(|(ours, theirs)| ours == theirs)
                && (id.is_empty() || call.given_id.is_empty() || call.given_id == id)
        })?;
        let call = &self.0[position];
        let continues_name = index.is_some()
            && id.is_empty()
            && call.arguments.is_empty()
            && call.name.len() < LONGEST_NAME;
        let renames = !call.name.is_empty() && *call.name != *name && !continues_name;
        let reopens = arguments.starts_with('{')
            || (arguments.is_empty() && index.is_none() && id.is_empty());
        let starts_over =
            !name.is_empty() && (renames || (reopens && call.scanner.is_after_object()));
        (!starts_over).then_some(position)
    }

    fn open(&mut self, index: Option<i64>) -> Result<usize, ModelError> {
        check_room_for_block(self.0.len())?;
        let id = fresh_id().as_str().into();
        let given_id = String::new();
        let arguments = String::new();
        self.0.push(PartialCall {
            index,
            given_id,
            id,
            name: Arc::default(),
            arguments,
            scanner: Scanner::default(),
            extra_content: None,
        });
        Ok(self.0.len() - 1)
    }

    pub fn into_blocks(self) -> impl Iterator<Item = Block> {
        self.0.into_iter().map(
            |PartialCall {
                 id,
                 name,
                 arguments,
                 extra_content,
                 ..
             }| {
                let id = (*id).into();
                let name = (*name).into();
                let provider_data = extra_content.map(Box::new);
                Block::ToolCall(ToolCall {
                    id,
                    name,
                    arguments,
                    cut_short: false,
                    provider_data,
                })
            },
        )
    }
}
