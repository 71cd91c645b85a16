//! Copies and stores the payloads of tasks without knowing their types.

use super::{Call, Param, Receiver};
use crate::engine::blueprint::Payload;
use crate::engine::check::bounds::Then;
use crate::state::probe::Codec;
pub use crate::state::probe::Probe;
use crate::state::stored::StoredWrites;
use crate::state::{State, StateUpdate, codec};
use crate::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub trait PayloadKind: Sync {
    /// For another attempt. `graph!` makes sure that a node with `retry` can.
    fn copy(&self, payload: &Payload) -> Option<Payload>;
    fn encode(&self, payload: &Payload) -> Result<Vec<u8>>;
    fn decode(&self, bytes: &[u8]) -> Result<Payload>;
    /// What a task takes in place of the payload that was stored as `bytes`, so that a restart changes nothing.
    fn read_back(&self, _bytes: &[u8]) -> Option<Payload> {
        None
    }
    fn unstorable_type(&self) -> Option<&'static str> {
        None
    }
    /// Whether the stored payload needs nothing from a migration of the graph's state.
    fn migrates_itself(&self, _bytes: &[u8]) -> bool {
        false
    }
}

fn typed<P: 'static>(payload: &Payload) -> Result<&P> {
    payload
        .downcast_ref()
        .ok_or_else(|| Error::msg("the payload is not of the node's type"))
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent to a node, because it cannot move between threads",
    label = "takes `{Self}` as its payload",
    note = "a payload is `Send` and `Sync`: use `Arc` for `Rc`, and `Mutex` for `Cell` or `RefCell`"
)]
pub trait Sendable {
    fn take<S, D>(call: Call<'_, S, D>) -> Self;
}

#[diagnostic::do_not_recommend]
impl<P: Send + Sync + 'static> Sendable for P {
    #[inline]
    fn take<S, D>(call: Call<'_, S, D>) -> Self {
        call.take()
    }
}

/// The type of a worker's first parameter.
/// The other parameters are checked too, since that is what settles a generic function's types.
pub const fn payload_of<'a, S, D, F, P, A, B, R, Arity, M, N>(_: &F) -> Probe<<S as Then<P>>::Type>
where
    <S as Then<F>>::Type: Receiver<P, A, B, R, Arity>,
    A: Param<'a, S, D, M>,
    B: Param<'a, S, D, N>,
{
    Probe::NEW
}

#[diagnostic::on_unimplemented(
    message = "this sends items of type `{Self}`, but the node takes `{P}` as its payload",
    label = "sends `{Self}`",
    note = "items are owned, so clone what the state holds; a function takes one first: `fn worker(item: Item, state: &State)`",
    note = "a subgraph takes its input: `ChildState::update().key(item)`"
)]
pub trait SentAs<P> {
    fn into_payload(self) -> P;
}

#[diagnostic::do_not_recommend]
impl<P> SentAs<P> for P {
    #[inline]
    fn into_payload(self) -> P {
        self
    }
}

#[inline]
pub fn payload<P: Send + Sync + 'static, T>(_: Probe<P>, item: T, convert: fn(T) -> P) -> Payload {
    Box::new(convert(item))
}

/// Says in its type whether a payload has serde's traits.
pub struct Storable<const OK: bool>;

/// `(&probe).storable()` finds this for a type with serde's traits.
pub trait CanBeStored {
    fn storable(&self) -> Storable<true> {
        Storable
    }
}

impl<P: Serialize + DeserializeOwned> CanBeStored for Probe<P> {}

/// `(&probe).storable()` falls back to this for any other.
pub trait CannotBeStored {
    fn storable(&self) -> Storable<false> {
        Storable
    }
}

impl<P> CannotBeStored for &Probe<P> {}

// Method lookup ignores lifetimes, and would take `&str` for a type that can be read back.
impl<P: ?Sized> Probe<&P> {
    pub fn storable(&self) -> Storable<false> {
        Storable
    }
}

/// The lookup cannot run in a constant, but its type is known there.
pub const fn is_storable<P, const OK: bool>(_: Probe<P>, _: fn(Probe<P>) -> Storable<OK>) -> bool {
    OK
}

/// An item of a `send`.
pub struct Item<P> {
    codec: fn(Probe<P>) -> Option<Codec<P>>,
    copy: Option<fn(&P) -> P>,
}

#[diagnostic::on_unimplemented(
    message = "a sent task with `retry` needs its payload again, but `{Self}` is not `Clone`",
    label = "retries this node",
    note = "add `#[derive(Clone)]` to `{Self}`"
)]
pub trait Repeatable {
    fn repeat(&self) -> Self;
}

#[diagnostic::do_not_recommend]
impl<P: Clone> Repeatable for P {
    fn repeat(&self) -> Self {
        self.clone()
    }
}

impl<P> Item<P> {
    pub const fn new(_: Probe<P>, codec: fn(Probe<P>) -> Option<Codec<P>>) -> Self {
        Self { codec, copy: None }
    }

    fn codec(&self) -> Result<Codec<P>> {
        (self.codec)(Probe::NEW).ok_or_else(|| Error::msg("the payload lacks serde's traits"))
    }
}

pub const fn repeatable<P>(item: Item<P>, repeat: fn(&P) -> P) -> Item<P> {
    Item {
        copy: Some(repeat),
        ..item
    }
}

impl<P: Send + Sync + 'static> PayloadKind for Item<P> {
    fn copy(&self, payload: &Payload) -> Option<Payload> {
        Some(Box::new(self.copy?(payload.downcast_ref()?)))
    }

    fn encode(&self, payload: &Payload) -> Result<Vec<u8>> {
        Ok(self.codec()?.to_bytes(typed(payload)?)?)
    }

    fn decode(&self, bytes: &[u8]) -> Result<Payload> {
        Ok(Box::new(self.codec()?.decode(bytes)?))
    }

    fn read_back(&self, bytes: &[u8]) -> Option<Payload> {
        self.decode(bytes).ok()
    }

    fn unstorable_type(&self) -> Option<&'static str> {
        self.codec().is_err().then(std::any::type_name::<P>)
    }
}

/// The input of a subgraph that is reached by `send`.
pub struct Input<U>(pub Probe<U>);

impl<U: StateUpdate + 'static> PayloadKind for Input<U> {
    fn copy(&self, payload: &Payload) -> Option<Payload> {
        Some(Box::new(payload.downcast_ref::<U>()?.clone()))
    }

    fn encode(&self, payload: &Payload) -> Result<Vec<u8>> {
        Ok(Codec::SERDE.to_bytes(&StoredWrites::encode(typed::<U>(payload)?.writes())?)?)
    }

    fn decode(&self, bytes: &[u8]) -> Result<Payload> {
        Ok(Box::new(U::from_writes(
            codec::decode::<StoredWrites>(bytes)?.decode()?,
        )))
    }

    fn migrates_itself(&self, bytes: &[u8]) -> bool {
        codec::decode::<StoredWrites>(bytes)
            .is_ok_and(|input| input.version < U::State::SCHEMA.version)
    }
}

/// The error that a handler takes. Storage keeps its text, not its type.
pub struct Failure;

impl Failure {
    /// The first failure, carrying the others.
    pub(crate) fn gather<'a>(
        failures: impl IntoIterator<Item = (&'a str, Error)>,
    ) -> Option<Payload> {
        let mut failures = failures.into_iter();
        let (node, first) = failures.next()?;
        let others = failures
            .map(|(node, error)| Error::handled(node, error, Vec::new()))
            .collect();
        Some(Box::new(Error::handled(node, first, others)))
    }
}

impl PayloadKind for Failure {
    fn copy(&self, payload: &Payload) -> Option<Payload> {
        Some(Box::new(payload.downcast_ref::<Error>()?.clone()))
    }

    fn encode(&self, payload: &Payload) -> Result<Vec<u8>> {
        let first = typed::<Error>(payload)?;
        let as_text = |error: &Error| {
            (
                error.failed_node().unwrap_or_default().to_owned(),
                format!("{error:#}"),
            )
        };
        Ok(Codec::SERDE.to_bytes(
            &std::iter::once(first)
                .chain(first.others())
                .map(as_text)
                .collect::<Vec<_>>(),
        )?)
    }

    fn decode(&self, bytes: &[u8]) -> Result<Payload> {
        let failures = codec::decode::<Vec<(&str, &str)>>(bytes)?;
        Self::gather(
            failures
                .into_iter()
                .map(|(node, text)| (node, Error::msg(text))),
        )
        .ok_or_else(|| Error::msg("no error is stored for the handler"))
    }

    fn migrates_itself(&self, _: &[u8]) -> bool {
        true
    }
}
