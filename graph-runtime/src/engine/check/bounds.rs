//! Checks a type once, and keeps rustc quiet about its uses if the check fails.

/// `Checked<{ <T as IsSync>::OK }, T>` is `T`. If the constant does not compile, rustc reports that once
/// and says nothing about any use of the type.
pub type Checked<const OK: bool, T> = <Condition<OK> as Require<T>>::Type;

pub struct Condition<const OK: bool>;

pub trait Require<T> {
    type Type;
}

impl<T> Require<T> for Condition<true> {
    type Type = T;
}

/// `<S as Then<T>>::Type` is `T`, unless `S` failed its check.
pub trait Then<T> {
    type Type;
}

impl<S, T> Then<T> for S {
    type Type = T;
}

/// `S::Update<Keys>`. A list whose keys could not be looked up has said so, and `S` is not reported again.
pub type UpdateOf<S, Keys> = <<Keys as Then<S>>::Type as crate::State>::Update<Keys>;

// rustc's own errors for these two name the field at fault.

pub trait IsSend {
    const OK: bool = true;
}

impl<T: Send> IsSend for T {}

pub trait IsSync {
    const OK: bool = true;
}

impl<T: Sync> IsSync for T {}

#[diagnostic::on_unimplemented(
    message = "the state `{Self}` must be both `Clone` and `Default`",
    label = "lacks one of them",
    note = "write `#[derive(State, Clone, Default)]`; `Default` gives each key its first value"
)]
pub trait IsCloneAndDefault {
    const OK: bool = true;
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Default> IsCloneAndDefault for T {}

#[diagnostic::on_unimplemented(
    message = "a key holds `{Self}`, which is not `Clone`",
    label = "not `Clone`",
    note = "derive `Clone` for it, or move it to the graph's `Deps`"
)]
pub trait IsCloneKey {
    const OK: bool = true;
}

#[diagnostic::do_not_recommend]
impl<T: Clone> IsCloneKey for T {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a graph",
    label = "not declared with `graph!`",
    note = "a subgraph is named by its graph's type, as in `node child = graph Child;`"
)]
pub trait IsGraph {
    const OK: bool = true;
}

#[diagnostic::do_not_recommend]
impl<G: crate::Definition> IsGraph for G {}

/// A state, or a graph, whose keys are all [`IsStorableKey`]. The macros implement it.
pub trait IsStorable {}

#[diagnostic::on_unimplemented(
    message = "a checkpointer cannot store this graph's state, because a key holds `{Self}`",
    label = "`{Self}` lacks `Serialize` or `Deserialize`",
    note = "derive both for it, or move it to the graph's `Deps`; `#[serde(skip)]` leaves a key out of checkpoints"
)]
pub trait IsStorableKey {}

#[diagnostic::do_not_recommend]
impl<T: serde::Serialize + serde::de::DeserializeOwned> IsStorableKey for T {}
