//! A run's error as JSON, from which another process builds the same variant with the same fields.

use crate::checkpoint::StorageError;
use crate::engine::Visit;
use crate::state::StateError;
use crate::state::codec::CodecError;
use crate::{CheckpointId, Error, Panicked, Path, RunError, Task, TimedOut, Unreadable};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::error::Error as StdError;
use std::sync::Arc;
use std::time::Duration;

pub(crate) trait Portable: Sized {
    fn pack(&self) -> Value;

    /// `None` for what another release wrote and this one does not know.
    fn unpack(packed: &Value) -> Option<Self>;
}

macro_rules! through_serde {
    ($($type:ty),*) => {
        $(impl Portable for $type {
            fn pack(&self) -> Value {
                json!(self)
            }

            fn unpack(packed: &Value) -> Option<Self> {
                Self::deserialize(packed).ok()
            }
        })*
    };
}

through_serde!(u8, u32, u64, usize, String, Box<str>, CheckpointId);

/// A tuple variant's field is written `0: name`.
macro_rules! by_variant {
    ($type:ty { $($variant:ident { $($field:tt $(: $name:ident)?),* })* }) => {
        impl Portable for $type {
            fn pack(&self) -> Value {
                match self {
                    $(Self::$variant { $($field $(: $name)?),* } => json!({
                        "variant": stringify!($variant),
                        $((stringify!($field)): by_variant!(@binding $field $($name)?).pack()),*
                    }),)*
                }
            }

            fn unpack(packed: &Value) -> Option<Self> {
                match packed["variant"].as_str()? {
                    $(stringify!($variant) => Some(Self::$variant {
                        $($field: Portable::unpack(&packed[stringify!($field)])?),*
                    }),)*
                    _ => None,
                }
            }
        }
    };
    (@binding $field:ident) => { $field };
    (@binding $field:tt $name:ident) => { $name };
}

by_variant!(RunError {
    Node { task, source }
    Router { task, source }
    State { path, step, node, source }
    Conflict { path, step, key, first, second }
    StepLimit { path, limit, last }
    UnfilledJoin { path, step, target, missing }
    NeedsThread { task }
    Cancelled { thread }
    Stopped { thread }
    Busy { thread }
    ThreadNotFound { thread }
    CheckpointNotFound { thread, checkpoint }
    Finished { thread }
    QuestionOpen { thread, id }
    UnknownQuestion { thread, id }
    NoSoleQuestion { thread, open }
    AlreadyAnswered { thread, id }
    InvalidAnswer { id, source }
    UnknownNode { graph, node }
    ChoosesItself { node }
    InvalidEdit { node, reason }
    NeedsOperator { action }
    CannotPause {}
    Unstorable { reason }
    Unreadable { thread, checkpoint, source }
    RunNotFound { thread, run }
    UnknownGraph { graph }
    Setup { source }
    WorkersLost { thread, attempts }
    Storage { 0: source }
});

by_variant!(StateError {
    Overflow { key }
    Reducer { key, source }
    Invalid { source }
    Unstorable { key, source }
    UnknownKey { key, state }
    Mismatch { key, source }
    Missing { key }
    NewerVersion { state, stored, known }
    Migration { from, source }
});

by_variant!(Unreadable {
    State { 0: source }
    UnknownNode { graph, node }
    GraphChanged { detail }
    NotMigrated { what, state, version }
    NewerFormat { found, known }
    Damaged { detail }
});

by_variant!(StorageError {
    ClaimLost {}
    DiskFull { 0: detail }
    NotADatabase { 0: path }
    Damaged { 0: detail }
    NewerSchema { found, supported }
    Unreachable { 0: detail }
    InvalidId { 0: detail }
    Invalid { 0: detail }
    Backend { 0: source }
});

/// The name of a graph, node or key. The reader's own program need not have it, so each one is kept for good.
/// There are only as many as the workers' source has.
impl Portable for &'static str {
    fn pack(&self) -> Value {
        json!(self)
    }

    fn unpack(packed: &Value) -> Option<Self> {
        static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
        let (name, mut names) = (packed.as_str()?, NAMES.lock());
        if !names.contains(name) {
            names.insert(name.to_owned().leak());
        }
        names.get(name).copied()
    }
}

impl<T: Portable> Portable for Option<T> {
    fn pack(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::pack)
    }

    fn unpack(packed: &Value) -> Option<Self> {
        if packed.is_null() {
            Some(None)
        } else {
            T::unpack(packed).map(Some)
        }
    }
}

impl<T: Portable> Portable for Vec<T> {
    fn pack(&self) -> Value {
        self.iter().map(T::pack).collect()
    }

    fn unpack(packed: &Value) -> Option<Self> {
        packed.as_array()?.iter().map(T::unpack).collect()
    }
}

impl Portable for Path {
    fn pack(&self) -> Value {
        json!(self.names())
    }

    fn unpack(packed: &Value) -> Option<Self> {
        let (names, visit) = (
            Vec::<String>::unpack(packed)?,
            Visit {
                step: 0,
                index: 0,
                shares_state: false,
            },
        );
        Some(
            names
                .into_iter()
                .fold(Self::default(), |path, name| path.join(name, visit)),
        )
    }
}

impl Portable for Task {
    fn pack(&self) -> Value {
        json!({ "path": self.path.pack(), "node": self.node, "step": self.step, "index": self.index })
    }

    fn unpack(packed: &Value) -> Option<Self> {
        Some(Self {
            path: Portable::unpack(&packed["path"])?,
            node: Portable::unpack(&packed["node"])?,
            step: Portable::unpack(&packed["step"])?,
            index: Portable::unpack(&packed["index"])?,
        })
    }
}

impl Portable for CodecError {
    fn pack(&self) -> Value {
        json!(self.to_string())
    }

    fn unpack(packed: &Value) -> Option<Self> {
        packed.as_str().map(serde::de::Error::custom)
    }
}

impl Portable for Error {
    fn pack(&self) -> Value {
        json!({ "chain": pack_chain(&**self), "is_fatal": self.is_fatal() })
    }

    fn unpack(packed: &Value) -> Option<Self> {
        let error = Self::from(unpack_chain(&packed["chain"])?);
        Some(if packed["is_fatal"].as_bool()? {
            Self::fatal(error)
        } else {
            error
        })
    }
}

impl Portable for Arc<dyn StdError + Send + Sync> {
    fn pack(&self) -> Value {
        pack_chain(&**self)
    }

    fn unpack(packed: &Value) -> Option<Self> {
        unpack_chain(packed).map(Into::into)
    }
}

/// One error in a chain of sources. Only the engine's own keep their type.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Link {
    Panicked(String),
    TimedOut(Duration),
    Message(String),
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Retold {
    message: String,
    source: Option<Box<dyn StdError + Send + Sync>>,
}

fn pack_chain(error: &(dyn StdError + 'static)) -> Value {
    let link = |error: &(dyn StdError + 'static)| match (error.downcast_ref(), error.downcast_ref())
    {
        (Some(Panicked { message }), _) => json!(Link::Panicked(message.clone())),
        (_, Some(TimedOut { after })) => json!(Link::TimedOut(*after)),
        _ => json!(Link::Message(error.to_string())),
    };
    std::iter::successors(Some(error), |&error| error.source())
        .map(link)
        .collect()
}

fn unpack_chain(packed: &Value) -> Option<Box<dyn StdError + Send + Sync>> {
    Vec::<Link>::deserialize(packed)
        .ok()?
        .into_iter()
        .rfold(None, |source, link| {
            Some(match link {
                Link::Panicked(message) => Panicked { message }.into(),
                Link::TimedOut(after) => TimedOut { after }.into(),
                Link::Message(message) => Retold { message, source }.into(),
            })
        })
}
