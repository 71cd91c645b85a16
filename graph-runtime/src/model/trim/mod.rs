//! Fitting a conversation into a token budget.

mod turn;

use std::fmt;

use super::{Block, Content, Message, Role};

/// Picks the messages that fit a token budget. A tool call and its results always stay or go together.
///
/// Some stay even over the budget, so that the model has something to reply to: system messages at the start,
/// the user's last message, and the beginning of the newest tool results after it. If what follows that message
/// does not fit, its results are shortened, oldest first, and say so.
///
/// ```
/// use graph_runtime::model::{Message, Trim};
///
/// let history = [Message::system("Be brief."), Message::user("Hi"), Message::assistant("Hello"), Message::user("Bye")];
/// let kept = Trim::last(2).with_counter(|_| 1).apply(&history);
/// assert_eq!(kept, [history[0].clone(), history[3].clone()]);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Trim<C = fn(&Message) -> usize> {
    budget: usize,
    keep: Side,
    keep_system: bool,
    cut_partway: bool,
    start_on_user: bool,
    keep_last_turn: bool,
    count: C,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Side {
    First,
    Last,
}

impl Trim {
    /// Keeps the newest messages that fit in `budget` tokens.
    pub fn last(budget: usize) -> Self {
        let count = estimate_tokens;
        Trim {
            budget,
            keep: Side::Last,
            keep_system: true,
            cut_partway: false,
            start_on_user: false,
            keep_last_turn: false,
            count,
        }
    }

    /// Keeps the user's last message and what follows it, and then the oldest messages that fit in `budget` tokens.
    pub fn first(budget: usize) -> Self {
        Trim {
            keep: Side::First,
            ..Trim::last(budget)
        }
    }
}

impl<C: Fn(&Message) -> usize> Trim<C> {
    /// Counts a message's tokens with `count`, in place of [`estimate_tokens`].
    pub fn with_counter<D: Fn(&Message) -> usize>(self, count: D) -> Trim<D> {
        let Trim {
            budget,
            keep,
            keep_system,
            cut_partway,
            start_on_user,
            keep_last_turn,
            ..
        } = self;
        Trim {
            budget,
            keep,
            keep_system,
            cut_partway,
            start_on_user,
            keep_last_turn,
            count,
        }
    }

    /// Treats the system messages at the start like any others.
    pub fn without_keeping_system(self) -> Self {
        Trim {
            keep_system: false,
            ..self
        }
    }

    /// Fills what is left of the budget with part of the next message's text, cut between words if it has
    /// several. It also lets the user's last message be cut, if that alone is over the budget.
    pub fn cutting_partway(self) -> Self {
        Trim {
            cut_partway: true,
            ..self
        }
    }

    /// Also drops whatever would come between the system messages and the first message from the user.
    pub fn starting_on_user(self) -> Self {
        Trim {
            start_on_user: true,
            ..self
        }
    }

    /// Keeps the user's last message and all that follows it whole, even over the budget.
    pub fn keeping_last_turn(self) -> Self {
        Trim {
            keep_last_turn: true,
            ..self
        }
    }

    /// Returns the messages to keep, in their order. Of those before the user's last message, only the kept
    /// ones and the next in line are counted.
    pub fn apply(&self, messages: &[Message]) -> Vec<Message> {
        let pinned = messages
            .iter()
            .take_while(|m| self.keep_system && m.role() == Role::System)
            .count();
        let (system, rest) = messages.split_at(pinned);
        let (earlier, turn) = rest.split_at(self.turn_start(rest));
        let room = self.budget.saturating_sub(self.cost(system));
        let kept = match room.checked_sub(self.cost(turn)) {
            Some(left) => [&self.fitting(earlier, left), turn].concat(),
            None if self.keep_last_turn => turn.to_vec(),
            None => self.turn_within(turn, room),
        };
        let kept = kept
            .into_iter()
            .skip_while(|message| self.start_on_user && message.role() != Role::User);
        system.iter().cloned().chain(kept).collect()
    }

    /// The user's last message. Without one, the newest results are what the model replies to.
    fn turn_start(&self, messages: &[Message]) -> usize {
        let ends_in_results = |group: &&[Message]| self.keep == Side::Last && group.len() > 1;
        let results = || {
            groups(messages)
                .next_back()
                .filter(ends_in_results)
                .map_or(0, <[_]>::len)
        };
        messages
            .iter()
            .rposition(|m| m.role() == Role::User)
            .unwrap_or_else(|| messages.len() - results())
    }

    /// The messages at the chosen end that fit.
    fn fitting(&self, messages: &[Message], mut left: usize) -> Vec<Message> {
        let mut groups = groups(messages);
        let mut whole = 0;
        let mut part = None;
        while let Some(group) = if self.keep == Side::First {
            groups.next()
        } else {
            groups.next_back()
        } {
            let Some(still_left) = left.checked_sub(self.cost(group)) else {
                part = self.part_of(group, left);
                break;
            };
            left = still_left;
            whole += group.len();
        }
        match self.keep {
            Side::First => [&messages[..whole], part.as_slice()].concat(),
            Side::Last => [part.as_slice(), &messages[messages.len() - whole..]].concat(),
        }
    }

    /// What stays of a turn that does not fit.
    fn turn_within(&self, turn: &[Message], room: usize) -> Vec<Message> {
        let (question, steps) =
            turn.split_at(turn.iter().take_while(|m| m.role() == Role::User).count());
        let part = match self.cost(question) > room {
            true => self.part_of(question, room - self.cost(steps).min(room / 2)),
            false => None,
        };
        let question = part.as_ref().map_or(question, std::slice::from_ref);
        [
            question,
            &self.shortened(steps, room.saturating_sub(self.cost(question))),
        ]
        .concat()
    }

    fn cost(&self, messages: &[Message]) -> usize {
        messages
            .iter()
            .map(&self.count)
            .fold(0, usize::saturating_add)
    }

    fn part_of(&self, group: &[Message], budget: usize) -> Option<Message> {
        let [message] = group else { return None };
        if !self.cut_partway || message.has_tool_calls() || message.role() == Role::Tool {
            return None;
        }
        let text = message.text();
        let part_at = |cut: usize| {
            if self.keep == Side::First {
                &text[..cut]
            } else {
                &text[cut..]
            }
        };
        let message_at = |cut: usize| message.clone().with_content(part_at(cut).trim());

        // Ordered from the shortest part to the longest.
        let mut cuts: Vec<usize> = text
            .char_indices()
            .map(|(at, _)| at)
            .chain([text.len()])
            .collect();
        if self.keep == Side::Last {
            cuts.reverse();
        }
        let fitting =
            &cuts[..cuts.partition_point(|&cut| (self.count)(&message_at(cut)) <= budget)];
        let usable = fitting
            .iter()
            .rev()
            .copied()
            .take_while(|&cut| !part_at(cut).trim().is_empty());
        let between_words = |&cut: &usize| {
            let (before, after) = text.split_at(cut);
            before.chars().next_back().is_none_or(char::is_whitespace)
                || after.chars().next().is_none_or(char::is_whitespace)
        };
        // A real tokenizer can count a shorter text as longer, so the choice is counted again.
        let cut = usable
            .clone()
            .find(between_words)
            .or_else(|| usable.clone().next())?;
        Some(message_at(cut)).filter(|part| (self.count)(part) <= budget)
    }
}

/// Each message, together with the results that follow it.
fn groups(messages: &[Message]) -> impl DoubleEndedIterator<Item = &[Message]> {
    messages.chunk_by(|_, next| next.role() == Role::Tool)
}

impl<C> fmt::Debug for Trim<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trim")
            .field("budget", &self.budget)
            .field("keep", &self.keep)
            .finish_non_exhaustive()
    }
}

/// Guesses a message's tokens without a tokenizer: one for every four ASCII characters, one for any other
/// character, 1,000 for an image and four for the message itself.
pub fn estimate_tokens(message: &Message) -> usize {
    fn in_text(text: &str) -> usize {
        if text.is_ascii() {
            return text.len().div_ceil(4);
        }
        text.chars()
            .map(|character| if character.is_ascii() { 1 } else { 4 })
            .sum::<usize>()
            .div_ceil(4)
    }
    let in_block = |block: &Block| match block {
        Block::Text(text) => in_text(text),
        Block::Reasoning(reasoning) => in_text(&reasoning.text),
        Block::ToolCall(call) => in_text(call.name()) + in_text(call.arguments()),
        Block::Image(_) => 1000,
        Block::Provider(_) => 0,
    };
    4 + message.blocks().iter().map(in_block).sum::<usize>()
}

/// Merges neighbouring messages of one role and name into the first of them, with a line break between
/// their texts. Tool results stay apart, since each answers its own call.
///
/// ```
/// use graph_runtime::model::{Message, merge_runs};
///
/// let merged = merge_runs(&[Message::user("Hi"), Message::user("Anyone there?")]);
/// assert_eq!(merged[0].text(), "Hi\nAnyone there?");
/// ```
pub fn merge_runs(messages: &[Message]) -> Vec<Message> {
    let same_speaker = |a: &Message, b: &Message| {
        a.role() == b.role() && a.name() == b.name() && a.role() != Role::Tool
    };
    let merge = |run: &[Message]| match run {
        [alone] => alone.clone(),
        _ => run[0].clone().with_content(joined(run)),
    };
    messages.chunk_by(same_speaker).map(merge).collect()
}

fn joined(run: &[Message]) -> Content {
    let mut blocks = Vec::new();
    let mut has_text = false;
    for message in run {
        let mut separator = if has_text { "\n" } else { "" };
        for block in message.blocks() {
            let Block::Text(text) = block else {
                blocks.push(block.clone());
                continue;
            };
            match blocks.last_mut() {
                Some(Block::Text(last)) => last.extend([separator, text]),
                _ => blocks.push(Block::Text([separator, text].concat())),
            }
            separator = "";
            has_text = true;
        }
    }
    blocks.into()
}
