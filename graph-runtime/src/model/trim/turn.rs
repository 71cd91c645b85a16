//! Fits what follows the question into what is left of a budget.
//!
//! A model that saw none of its work would start over at each step. So results are shortened before any call
//! is dropped, and the newest ones are always there to go on from.

use super::{Trim, groups};
use crate::model::{Block, Message, Role};

/// What each of the newest results keeps, even over the budget.
const FEWEST_BYTES: usize = 500;
/// An image counts as this much text, as it does for the estimate.
const IMAGE_BYTES: usize = 4000;
const NOTE: &str =
    "\n[The rest is left out to fit the context. The same call would be cut again: ask for less.]";

/// A call with its results, or another message.
struct Step<'a> {
    messages: &'a [Message],
    /// The tokens that are set aside for it.
    share: usize,
    fewest_bytes: usize,
}

impl<C: Fn(&Message) -> usize> Trim<C> {
    pub(super) fn shortened(&self, steps: &[Message], room: usize) -> Vec<Message> {
        let mut groups = groups(steps).rev();
        let Some(newest) = groups.next() else {
            return Vec::new();
        };
        let least = self.cost(&cut(newest, FEWEST_BYTES));
        if least > room && !newest.iter().any(|message| message.role() == Role::Tool) {
            return Vec::from_iter(self.part_of(newest, room));
        }
        // Half of the room is safe from older steps, however many there are.
        let share = self.cost(newest).min(least.max(room / 2));
        let mut spare = room.saturating_sub(share);
        let mut chosen = vec![Step {
            messages: newest,
            share,
            fewest_bytes: FEWEST_BYTES,
        }];
        chosen.extend(groups.map_while(|messages| {
            let share = self.cost(&cut(messages, 0));
            spare = spare.checked_sub(share)?;
            Some(Step {
                messages,
                share,
                fewest_bytes: 0,
            })
        }));

        let mut kept = Vec::new();
        for step in chosen {
            let room = step.share + spare;
            let messages = self.longest_within(&step, room);
            spare = room.saturating_sub(self.cost(&messages));
            kept.push(messages);
        }
        kept.into_iter().rev().flatten().collect()
    }

    /// The step with its results cut to one length, the longest that fits.
    fn longest_within(&self, step: &Step<'_>, room: usize) -> Vec<Message> {
        if self.cost(step.messages) <= room {
            return step.messages.to_vec();
        }
        let mut fits = step.fewest_bytes;
        let mut too_long = step.messages.iter().map(size).max().unwrap_or(0);
        while fits + 1 < too_long {
            let middle = fits.midpoint(too_long);
            if self.cost(&cut(step.messages, middle)) <= room {
                fits = middle
            } else {
                too_long = middle
            }
        }
        cut(step.messages, fits)
    }
}

fn block_size(block: &Block) -> usize {
    block.as_text().map_or(IMAGE_BYTES, str::len)
}

fn size(message: &Message) -> usize {
    message.blocks().iter().map(block_size).sum()
}

fn cut(messages: &[Message], bytes: usize) -> Vec<Message> {
    let is_long =
        |message: &Message| message.role() == Role::Tool && size(message) > bytes + NOTE.len();
    messages
        .iter()
        .map(|message| {
            if is_long(message) {
                start_of(message, bytes)
            } else {
                message.clone()
            }
        })
        .collect()
}

fn start_of(result: &Message, mut bytes: usize) -> Message {
    let mut blocks = Vec::new();
    for block in result.blocks() {
        let kept = match block {
            Block::Text(text) => Some(&text[..text.floor_char_boundary(bytes)])
                .filter(|start| !start.is_empty())
                .map(Block::from),
            _ => (bytes >= IMAGE_BYTES).then(|| block.clone()),
        };
        if let Some(kept) = kept {
            bytes = bytes.saturating_sub(block_size(block));
            blocks.push(kept);
        }
    }
    blocks.push(NOTE.into());
    result.clone().with_content(blocks)
}
