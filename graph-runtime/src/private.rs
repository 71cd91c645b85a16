//! All that generated code refers to. Nothing here is a promise.

pub use crate::engine::adapt::*;
pub use crate::engine::blueprint::{Arms, Blueprint, Node, Payload, Policy, Types};
pub use crate::engine::check::{Inquiry, Suspect, Verdict};
pub use crate::engine::{CachePolicy, Retry, wiring};
pub use crate::state::key::{Field, KeyInfo, Overwrites, Reduces, Setter};
pub use crate::state::key_list::{All, Has, KeyAt, KeyList, Same, Within};
pub use crate::state::key_set::{KeySet, WriteSet};
pub use crate::state::live::Writer;
pub use crate::state::probe::{Codec, WithDebug, WithSerde, WithoutDebug, WithoutSerde};
pub use crate::state::reducer::{Rule, call_custom};
pub use crate::state::schema::Schema;
pub use crate::state::update::{Updates, Writes};
pub use serde;

/// `Checked<{ is_state::<T>() }, T>` is `T`. If the constant does not compile, rustc reports that once
/// and keeps quiet about every use of the type.
pub type Checked<const OK: bool, T> = <Gate<OK> as Through<T>>::Type;

pub struct Gate<const OK: bool>;

pub trait Through<T> {
    type Type;
}

impl<T> Through<T> for Gate<true> {
    type Type = T;
}

pub const fn is_state<S: crate::State>() -> bool {
    true
}

pub const fn is_graph<G: crate::Definition>() -> bool {
    true
}

pub const fn is_shareable<Deps: Send + Sync + 'static>() -> bool {
    true
}

pub mod subgraph {
    pub use crate::engine::subgraph::{
        Child, Inbound, LendsNothing, LendsPart, LendsWhole, Outbound, Return, input, output,
        over_same_state, round_trip,
    };
}

pub mod tool {
    pub use crate::agent::function::*;
}

pub mod reducers {
    pub use crate::model::reducer::MessagesReducer as Messages;
    pub use crate::state::reducer::{Append, Merge, Overwrite, Sum};
}
