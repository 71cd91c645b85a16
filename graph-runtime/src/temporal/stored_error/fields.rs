//! The stored forms of those fields of an error that have no serde traits.

use crate::engine::hosting::SubgraphRun;
use crate::state::codec::CodecError;
use crate::{Error, Panicked, Path, TimedOut};
use parking_lot::Mutex;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::collections::BTreeSet;
use std::error::Error as StdError;
use std::sync::Arc;
use std::time::Duration;

/// The name of a graph, node or key. Serde would try to borrow a field that was spelled `&str`.
pub type Name = &'static str;
pub type Cause = Arc<dyn StdError + Send + Sync>;

/// A [`Name`], or a collection of them.
pub trait Names {
    type Owned: de::DeserializeOwned;

    fn intern(owned: Self::Owned) -> Self;
}

/// The reader's own program need not have the name, so each one is kept for good. There are only as many as the
/// workers' source has.
impl Names for Name {
    type Owned = String;

    fn intern(name: String) -> Self {
        static INTERNED: Mutex<BTreeSet<Name>> = Mutex::new(BTreeSet::new());
        let mut interned = INTERNED.lock();
        interned.get(&*name).copied().unwrap_or_else(|| {
            let name = &*name.leak();
            interned.insert(name);
            name
        })
    }
}

impl<T: Names> Names for Option<T> {
    type Owned = Option<T::Owned>;

    fn intern(owned: Self::Owned) -> Self {
        owned.map(T::intern)
    }
}

impl<T: Names> Names for Vec<T> {
    type Owned = Vec<T::Owned>;

    fn intern(owned: Self::Owned) -> Self {
        owned.into_iter().map(T::intern).collect()
    }
}

pub fn names<'de, T: Names, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    T::Owned::deserialize(from).map(T::intern)
}

pub mod path {
    use super::*;

    pub fn serialize<S: Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
        path.names().serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Path, D::Error> {
        // Paths are compared and shown by their names alone.
        let unknown = SubgraphRun {
            step: 0,
            index: 0,
            shares_state: false,
        };
        let names = Vec::<String>::deserialize(from)?.into_iter();
        Ok(names.fold(Path::default(), |path, name| path.join(name, unknown)))
    }
}

pub mod codec_error {
    use super::*;

    pub fn serialize<S: Serializer>(error: &CodecError, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(error)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<CodecError, D::Error> {
        String::deserialize(from).map(de::Error::custom)
    }
}

pub mod error {
    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Fields {
        chain: Chain,
        is_fatal: bool,
    }

    pub fn serialize<S: Serializer>(error: &Error, out: S) -> Result<S::Ok, S::Error> {
        let fields = Fields {
            chain: Chain::of(&**error),
            is_fatal: error.is_fatal(),
        };
        fields.serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Error, D::Error> {
        let Fields { chain, is_fatal } = Fields::deserialize(from)?;
        let error = Error::from(chain.rebuild::<D::Error>()?);
        Ok(if is_fatal { Error::fatal(error) } else { error })
    }
}

pub mod chain {
    use super::*;

    pub fn serialize<S: Serializer>(cause: &Cause, out: S) -> Result<S::Ok, S::Error> {
        Chain::of(&**cause).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Cause, D::Error> {
        Chain::deserialize(from)?.rebuild().map(Into::into)
    }
}

/// An error and its sources, outermost first.
#[derive(Serialize, Deserialize)]
struct Chain(Vec<Link>);

/// Only the engine's own errors keep their type.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Link {
    Panicked(String),
    TimedOut(Duration),
    Message(String),
}

/// An error of a type that only its own process knew.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct RemoteError {
    message: String,
    source: Option<Box<dyn StdError + Send + Sync>>,
}

impl Chain {
    fn of(error: &(dyn StdError + 'static)) -> Self {
        let errors = std::iter::successors(Some(error), |&error| error.source());
        Self(errors.map(Link::of).collect())
    }

    fn rebuild<E: de::Error>(self) -> Result<Box<dyn StdError + Send + Sync>, E> {
        let outermost = self.0.into_iter().rfold(None, |source, link| {
            Some(match link {
                Link::Panicked(message) => Panicked { message }.into(),
                Link::TimedOut(after) => TimedOut { after }.into(),
                Link::Message(message) => RemoteError { message, source }.into(),
            })
        });
        outermost.ok_or_else(|| E::custom("a chain of errors is empty"))
    }
}

impl Link {
    fn of(error: &(dyn StdError + 'static)) -> Self {
        if let Some(Panicked { message }) = error.downcast_ref() {
            Self::Panicked(message.clone())
        } else if let Some(TimedOut { after }) = error.downcast_ref() {
            Self::TimedOut(*after)
        } else {
            Self::Message(error.to_string())
        }
    }
}
