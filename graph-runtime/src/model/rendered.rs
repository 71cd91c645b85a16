//! Values that are sent with every request, and so are turned into JSON only once.

/// A value, and the JSON that each protocol made of it.
#[derive(Debug)]
pub(super) struct Rendered<T> {
    pub source: T,
}

impl<T> Rendered<T> {
    pub fn new(source: T) -> Self {
        Rendered { source }
    }
}
