//! Gives the entries of a `HashMap` or `HashSet` an order that does not depend on its hasher.
//!
//! A thread keeps each value as it reads back, with a new hasher. In the hasher's order, two versions of a
//! map would have too little in common for a patch.

/// Where each entry starts in the output. `None` for a collection whose order is its own.
pub(super) struct Entries(Option<Vec<usize>>);

impl Entries {
    /// Serde tells a format nothing of a collection but its type. If the name is not recognised, the
    /// value only takes more room.
    #[inline]
    pub(super) fn of<Collection>() -> Self {
        let name = std::any::type_name::<Collection>();
        Self(
            (name.starts_with("&std::collections::hash") || name.starts_with("&hashbrown::"))
                .then(Vec::new),
        )
    }

    #[inline]
    pub(super) fn begin_next(&mut self, out: &[u8]) {
        if let Some(starts) = &mut self.0 {
            starts.push(out.len());
        }
    }

    /// Sorts the entries by their bytes. The last one ends where `out` does.
    #[inline]
    pub(super) fn sort(self, out: &mut Vec<u8>) {
        if let Some(starts) = self.0.filter(|starts| starts.len() > 1) {
            sort(starts, out);
        }
    }
}

fn sort(mut bounds: Vec<usize>, out: &mut Vec<u8>) {
    let first = bounds[0];
    bounds.push(out.len());
    let unsorted = out.split_off(first);
    let mut entries: Vec<&[u8]> = bounds
        .windows(2)
        .map(|bounds| &unsorted[bounds[0] - first..bounds[1] - first])
        .collect();
    entries.sort_unstable();
    entries
        .into_iter()
        .for_each(|entry| out.extend_from_slice(entry));
}
