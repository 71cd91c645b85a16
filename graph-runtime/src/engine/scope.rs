//! The places inside a step that pending writes are filed under.
//!
//! A scope begins with the scope around it, so one prefix covers all that is inside, and sorting puts tasks in merge
//! order. Scopes hold positions, not node names, so they survive a rename.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;
use std::fmt;
use std::sync::Arc;

/// The default is the outermost graph.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Scope(SmallVec<[Segment; 2]>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Segment {
    /// The breakpoint before a step.
    Breakpoint,
    Subtask {
        order: usize,
        name: Arc<str>,
    },
    Effect(Arc<str>),
    /// A step of the graph that runs in the scope so far.
    Step(u64),
    Task(usize),
    Routers,
    /// A `cx.call`, after `repeat` others of the same name.
    Call {
        name: Arc<str>,
        repeat: usize,
    },
}

impl Scope {
    fn then(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    /// A task of the outermost graph's step in progress.
    pub fn outermost(index: usize) -> Self {
        Self::default().task(index)
    }

    /// The outermost graph's pending writes never outlive their step, so its scopes need no step number.
    pub fn step(&self, number: u64) -> Self {
        if self.0.is_empty() {
            Self::default()
        } else {
            self.then(Segment::Step(number))
        }
    }

    pub fn breakpoint(&self) -> Self {
        self.then(Segment::Breakpoint)
    }

    pub fn task(&self, index: usize) -> Self {
        self.then(Segment::Task(index))
    }

    pub fn routers(&self) -> Self {
        self.then(Segment::Routers)
    }

    pub fn subtask(&self, order: usize, name: &str) -> Self {
        self.then(Segment::Subtask {
            order,
            name: name.into(),
        })
    }

    pub fn effect(&self, name: &str) -> Self {
        self.then(Segment::Effect(name.into()))
    }

    pub fn call(&self, name: &str, repeat: usize) -> Self {
        self.then(Segment::Call {
            name: name.into(),
            repeat,
        })
    }

    pub fn is_within(&self, outer: &Self) -> bool {
        self.0.starts_with(&outer.0)
    }

    /// Whether this lies in `outer`, other than in its routers, which run after it has finished.
    pub fn is_in_body_of(&self, outer: &Self) -> bool {
        self.is_within(outer) && self.0.get(outer.0.len()) != Some(&Segment::Routers)
    }

    pub fn is_breakpoint(&self) -> bool {
        self.0.last() == Some(&Segment::Breakpoint)
    }

    /// The position of the outermost graph's task that this lies in.
    pub fn outermost_task(&self) -> Option<usize> {
        match self.0.first()? {
            Segment::Task(index) => Some(*index),
            _ => None,
        }
    }

    /// If this is a subtask, its task and its name.
    pub fn as_subtask(&self) -> Option<(Self, &str)> {
        match self.0.split_last()? {
            (Segment::Subtask { name, .. }, task) => {
                Some((Self(task.iter().cloned().collect()), name))
            }
            _ => None,
        }
    }

    /// The name and the scope of the subtask of `task` that this is or lies in.
    pub fn subtask_of(&self, task: &Self) -> Option<(&str, Self)> {
        match self.0.strip_prefix(&task.0[..])?.first()? {
            segment @ Segment::Subtask { name, .. } => Some((name, task.then(segment.clone()))),
            _ => None,
        }
    }
}

/// The stored form, which idempotency keys also derive from. A name's length comes first, so that no text in it can
/// pass for further structure.
impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|segment| match segment {
            Segment::Breakpoint => f.write_str("!"),
            Segment::Subtask { order, name } => write!(f, "#{order:07}:{}:{name}", name.len()),
            Segment::Effect(name) => write!(f, "${}:{name}", name.len()),
            Segment::Step(number) => write!(f, "/{number}."),
            Segment::Task(index) => write!(f, "{index:07}"),
            Segment::Routers => f.write_str("?"),
            Segment::Call { name, repeat } => write!(f, "@{}:{name}:{repeat};", name.len()),
        })
    }
}

impl Serialize for Scope {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Scope {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let mut parser = Parser(&text);
        let segments = std::iter::from_fn(|| (!parser.0.is_empty()).then(|| parser.segment()));
        let segments = segments.collect::<Option<_>>();
        segments
            .map(Self)
            .ok_or_else(|| serde::de::Error::custom("a scope is malformed"))
    }
}

/// Holds the text that is left.
struct Parser<'a>(&'a str);

impl Parser<'_> {
    fn segment(&mut self) -> Option<Segment> {
        if self.0.starts_with(|first: char| first.is_ascii_digit()) {
            return self.number("").map(Segment::Task);
        }
        let (marker, rest) = self.0.split_at_checked(1)?;
        self.0 = rest;
        Some(match marker {
            "!" => Segment::Breakpoint,
            "#" => Segment::Subtask {
                order: self.number(":")?,
                name: self.name("")?,
            },
            "$" => Segment::Effect(self.name("")?),
            "/" => Segment::Step(self.number(".")?),
            "?" => Segment::Routers,
            "@" => Segment::Call {
                name: self.name(":")?,
                repeat: self.number(";")?,
            },
            _ => return None,
        })
    }

    fn number<T: std::str::FromStr>(&mut self, end: &str) -> Option<T> {
        let length = self.0.bytes().take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.0.split_at(length);
        self.0 = rest.strip_prefix(end)?;
        digits.parse().ok()
    }

    fn name(&mut self, end: &str) -> Option<Arc<str>> {
        let length = self.number(":")?;
        let (name, rest) = self.0.split_at_checked(length)?;
        self.0 = rest.strip_prefix(end)?;
        Some(name.into())
    }
}
