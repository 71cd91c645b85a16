//! All that generated code refers to. Nothing here is a promise.

pub use crate as api;
pub use crate::engine::adapt::*;
pub use crate::engine::blueprint::{Arms, Blueprint, Node, Payload, Policy, Types};
pub use crate::engine::check::bounds::*;
pub use crate::engine::check::{
    ConcurrentNode, Finding, HasNode, IsBroken, RaceCheck, WritesOf, WritesOfValid,
};
pub use crate::engine::{CachePolicy, Retry, wiring};
#[cfg(feature = "server")]
pub use crate::server::shapes::{Shape, Shapes, WithShape, WithoutShape, shape_of, shape_of_field};
pub use crate::state::form::{Form, OwnForm};
pub use crate::state::functions::{CustomReducer, CustomUpdate, Hook, call_custom};
pub use crate::state::json::JsonCodec;
pub use crate::state::key::{Field, KeyInfo, Overwrites, Reduces, Setter};
pub use crate::state::key_list::{All, Has, KeyAt, KeyList, Same, Within, lists};
pub use crate::state::key_set::{KeySet, WriteSet};
pub use crate::state::live::Writer;
pub use crate::state::probe::{Codec, WithDebug, WithSerde, WithoutDebug, WithoutSerde};
pub use crate::state::reducer::Rule;
pub use crate::state::schema::Schema;
pub use crate::state::update::{Items, Updates, Writes};
pub use serde;

/// An expression that only the server needs, and `()` in a build without it. The derive cannot
/// see this crate's features.
#[cfg(feature = "server")]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_served {
    ($($code:tt)*) => { $($code)* };
}

#[cfg(not(feature = "server"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_served {
    ($($code:tt)*) => {
        ()
    };
}

pub use __if_served as if_served;

/// For the tests of the stored format.
pub mod codec {
    pub use crate::state::codec::*;
}

pub mod subgraph {
    pub use crate::engine::subgraph::{
        Child, Feeds, Inbound, LendsNothing, LendsPart, LendsWhole, Outbound, Provides, Return,
        SameState, TakesBack, input, output, over_same_state, round_trip,
    };
}

#[cfg(feature = "agent")]
pub mod tool {
    pub use crate::agent::function::*;
}

pub mod reducers {
    #[cfg(feature = "agent")]
    pub use crate::model::reducer::MessageList;
    pub use crate::state::reducer::{Appendable, Mergeable, Overwrite, Summable};
}
