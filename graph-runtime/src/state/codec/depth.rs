//! The limit on nesting, which writing and reading share so that whatever is stored can be read.

use super::CodecError;

const MAX_CONTAINERS: u16 = 256;
/// Generous, so that a type may gain an `Option` at every level and still read its old values.
const MAX_WRAPPERS: u16 = 4 * MAX_CONTAINERS;

/// What a value is nested in.
#[derive(Clone, Copy)]
pub(super) enum Level {
    /// An array or a map.
    Container,
    /// A `Some` or a newtype. These take no bytes, so a recursive type could read them forever.
    Wrapper,
}

#[derive(Debug, Default)]
pub(super) struct Depth([u16; 2]);

impl Depth {
    #[inline]
    pub(super) fn enter(&mut self, level: Level) -> Result<(), CodecError> {
        let (limit, what) = match level {
            Level::Container => (MAX_CONTAINERS, "levels"),
            Level::Wrapper => (MAX_WRAPPERS, "options and newtypes"),
        };
        let depth = &mut self.0[level as usize];
        if *depth == limit {
            return Err(too_deep(limit, what));
        }
        *depth += 1;
        Ok(())
    }

    #[inline]
    pub(super) fn leave(&mut self, level: Level) {
        self.0[level as usize] -= 1;
    }
}

#[cold]
fn too_deep(limit: u16, what: &str) -> CodecError {
    CodecError::new(format_args!(
        "the value is nested more than {limit} {what} deep"
    ))
}
