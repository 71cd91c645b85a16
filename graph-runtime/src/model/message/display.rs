//! Printing messages.

use std::fmt::{self, Write};

use super::{Block, Image, Message};
use crate::Token;

/// Prints `role (name): content`, one block a line. Control characters are escaped, so that a model or a
/// tool cannot drive the terminal.
impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = Terminal(f);
        out.write_str(self.role().as_str())?;
        if let Some(name) = self.name() {
            write!(out, " ({name})")?;
        }
        out.write_str(if self.is_error() { " failed:" } else { ":" })?;

        let mut separator = ' ';
        for block in self.blocks() {
            match block {
                Block::Text(text) => write!(out, "{separator}{text}")?,
                Block::Image(Image::Url(url)) => write!(out, "{separator}[image {url}]")?,
                Block::Image(Image::Data { media_type, .. }) => {
                    write!(out, "{separator}[{media_type}]")?
                }
                Block::ToolCall(call) => {
                    write!(out, "{separator}-> {}({})", call.name(), call.arguments())?
                }
                Block::Reasoning(reasoning) if !reasoning.text.is_empty() => {
                    write!(out, "{separator}[reasoning] {}", reasoning.text)?;
                }
                Block::Reasoning(_) | Block::Provider(_) => continue,
            }
            separator = '\n';
        }
        Ok(())
    }
}

/// Prints the text as a [`Message`] would, with control characters escaped and further lines indented.
impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Terminal(f).write_str(&self.text)
    }
}

/// Indents every line after the first, so that no text can pass for the start of another message.
struct Terminal<'a, 'f>(&'a mut fmt::Formatter<'f>);

impl Write for Terminal<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|character| match character {
            '\n' => self.0.write_str("\n  "),
            '\r' => Ok(()),
            _ if character.is_control() && character != '\t' => {
                write!(self.0, "{}", character.escape_default())
            }
            _ => self.0.write_char(character),
        })
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Message");
        out.field("id", &self.id())
            .field("role", &self.role())
            .field("blocks", &self.blocks());
        let optional: [(_, Option<&dyn fmt::Debug>); 5] = [
            ("name", self.0.name.as_ref().map(|name| name as _)),
            (
                "tool_call_id",
                self.0.tool_call_id.as_ref().map(|id| id as _),
            ),
            ("is_error", self.is_error().then_some(&true as _)),
            ("usage", self.0.usage.as_ref().map(|usage| usage as _)),
            (
                "finish_reason",
                self.finish_reason().map(|reason| reason as _),
            ),
        ];
        for (name, value) in optional {
            if let Some(value) = value {
                out.field(name, value);
            }
        }
        out.finish()
    }
}
