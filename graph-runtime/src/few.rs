//! A list that nearly always holds one item.
//!
//! Updates and chosen arms pass through every step. With `SmallVec`, finding out where the items are
//! cost more than the rest of a step; here the first one is simply a field.

#[derive(Clone)]
pub struct Few<T> {
    /// `None` only if the list is empty.
    first: Option<T>,
    rest: Vec<T>,
}

impl<T> Default for Few<T> {
    #[inline]
    fn default() -> Self {
        Self {
            first: None,
            rest: Vec::new(),
        }
    }
}

impl<T> Few<T> {
    #[inline]
    pub(crate) fn one(item: T) -> Self {
        Self {
            first: Some(item),
            rest: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, item: T) {
        match self.first {
            None => self.first = Some(item),
            Some(_) => self.rest.push(item),
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.first.is_none()
    }

    pub(crate) fn len(&self) -> usize {
        usize::from(self.first.is_some()) + self.rest.len()
    }

    /// The item, if there is exactly one.
    #[inline]
    pub(crate) fn only(&self) -> Option<&T> {
        self.first.as_ref().filter(|_| self.rest.is_empty())
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + Clone {
        self.first.iter().chain(&self.rest)
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        *self = std::mem::take(self).into_iter().filter(keep).collect();
    }

    /// Hands over each item until one is refused. The list is left empty, with nothing on the heap.
    #[inline(always)]
    pub(crate) fn try_drain<E>(
        &mut self,
        mut use_item: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        let first = self.first.take().map_or(Ok(()), &mut use_item);
        if self.rest.is_empty() {
            first
        } else {
            drain_rest(&mut self.rest, first, use_item)
        }
    }
}

#[inline(never)]
fn drain_rest<T, E>(
    rest: &mut Vec<T>,
    first: Result<(), E>,
    use_item: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    let rest = std::mem::take(rest);
    first.and_then(|()| rest.into_iter().try_for_each(use_item))
}

impl<T> IntoIterator for Few<T> {
    type Item = T;
    type IntoIter = std::iter::Chain<std::option::IntoIter<T>, std::vec::IntoIter<T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.first.into_iter().chain(self.rest)
    }
}

impl<T> Extend<T> for Few<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        items.into_iter().for_each(|item| self.push(item));
    }
}

impl<T> FromIterator<T> for Few<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut few = Self::default();
        few.extend(items);
        few
    }
}
