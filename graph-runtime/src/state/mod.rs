//! Keys, updates and reducers.

// Much of what is `pub` in these modules is so only for generated code.
#[allow(missing_docs)]
pub(crate) mod abandoned;
#[allow(missing_docs)]
pub(crate) mod codec;
#[allow(missing_docs)]
pub(crate) mod effects;
mod error;
#[allow(missing_docs)]
pub(crate) mod form;
#[allow(missing_docs)]
pub(crate) mod functions;
pub(crate) mod journal;
#[allow(missing_docs)]
pub(crate) mod json;
#[allow(missing_docs)]
pub(crate) mod key;
#[allow(missing_docs)]
pub(crate) mod key_list;
#[allow(missing_docs)]
pub(crate) mod key_set;
#[allow(missing_docs)]
pub(crate) mod live;
#[allow(missing_docs)]
pub(crate) mod memo;
pub(crate) mod migration;
#[allow(missing_docs)]
pub(crate) mod probe;
#[allow(missing_docs)]
pub(crate) mod reducer;
pub(crate) mod replay;
#[allow(missing_docs)]
pub(crate) mod schema;
pub(crate) mod stored;
#[allow(missing_docs)]
pub(crate) mod update;

pub use error::StateError;
pub use key::Key;
pub use migration::{Migration, StoredValues};
pub use update::StateUpdate;

/// What every [`State`] is. Its derive implements this too, so that a missing trait is reported there and
/// not at each use.
#[doc(hidden)]
pub trait Data: Clone + Default + Send + Sync + 'static {}

/// The data that a graph's nodes read and update. Derive it; each field is a key.
///
/// ```
/// use graph_runtime::prelude::*;
///
/// #[derive(State, Clone, Default)]
/// struct Order {
///     #[reducer(append)]
///     notes: Vec<String>,
///     paid: bool,
/// }
///
/// fn pay(_: &Order) -> Update![Order: notes, paid] {
///     Order::update().paid(true).notes(["paid by card"])
/// }
///
/// let mut order = Order::default();
/// order.apply(pay(&order))?;
/// assert!(order.paid);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a graph state",
    label = "not a state",
    note = "add `#[derive(State, Clone, Default)]` to `{Self}`"
)]
pub trait State: Data {
    /// The builder of updates that may set the keys `W`. Write it as [`Update!`](crate::Update).
    type Update<W>: StateUpdate<State = Self, Keys = W>;

    /// A struct with one [`Key`] for each setter.
    type Keys: 'static;

    /// The keys, for reading an update with [`StateUpdate::get`].
    const KEYS: &'static Self::Keys;

    #[doc(hidden)]
    type Write: Clone + Send + Sync + 'static;

    /// Does not compile if the struct lacks a trait, which silences the errors that would follow.
    #[doc(hidden)]
    const IS_SOUND: bool;

    #[doc(hidden)]
    const SCHEMA: &'static schema::Schema<Self>;

    #[doc(hidden)]
    fn setter_id(write: &Self::Write) -> usize;

    #[doc(hidden)]
    fn apply_write(
        writer: &mut live::Writer<'_, Self>,
        write: Self::Write,
    ) -> Result<(), StateError>;

    /// An empty update. Which keys it may set follows from where it is used.
    #[inline]
    fn update<W>() -> Self::Update<W> {
        StateUpdate::from_writes(update::Writes::default())
    }

    /// Applies an update through the reducers and validates the result, as a step does.
    /// On an error the state is left as it was.
    fn apply(&mut self, update: impl StateUpdate<State = Self>) -> Result<(), StateError> {
        let mut live = live::Live::new(std::mem::take(self));
        let mut undo = Vec::new();
        let result = live
            .try_out(update.into_writes(), &mut undo)
            .and_then(|()| live.validate());
        if result.is_err() {
            live.undo(undo);
        }
        *self = std::sync::Arc::unwrap_or_clone(live.into_value());
        result
    }
}
