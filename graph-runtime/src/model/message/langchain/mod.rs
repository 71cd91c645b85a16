//! Messages in LangChain's JSON, which is what the LangGraph SDKs send and expect.
//!
//! A message may lie anywhere inside a user's type, and serde has no way to pass a choice of form down to
//! it. So the choice is a flag on the thread, which is set only while one value is read or written.

mod content;
mod layout;
mod read;
mod write;

use std::cell::Cell;

pub(crate) use read::read;
pub(crate) use write::{Accounts, SYSTEM_MESSAGE_START, write, write_edit};

/// The id by which a removal means every message.
const REMOVE_ALL: &str = "__remove_all__";

thread_local! {
    static IS_SPOKEN: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn is_spoken() -> bool {
    IS_SPOKEN.get()
}

/// Runs `work` with messages in LangChain's form.
pub(crate) fn speaking<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            IS_SPOKEN.set(self.0);
        }
    }

    let _restore = Restore(IS_SPOKEN.replace(true));
    work()
}
