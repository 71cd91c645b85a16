//! A set of equally long rows of words, kept in the order of insertion.
//!
//! The standard hash set would allocate for each row, and is several times slower without optimisation.

/// Two rows are the same if their first `key` words are; the rest rides along with the first one inserted.
pub(super) struct RowSet {
    key: usize,
    width: usize,
    words: Vec<u64>,
    len: usize,
    /// Open addressing: a row's index plus one, or zero where free. At most half full.
    table: Box<[usize]>,
}

impl RowSet {
    pub(super) fn new(key: usize, width: usize, capacity: usize) -> Self {
        let table = vec![0; (2 * capacity + 2).next_power_of_two()].into();
        Self {
            key,
            width,
            words: Vec::with_capacity(capacity * width),
            len: 0,
            table,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn row(&self, index: usize) -> &[u64] {
        &self.words[index * self.width..(index + 1) * self.width]
    }

    /// The row's index, which is the former length if the row is new.
    pub(super) fn insert(&mut self, row: &[u64]) -> usize {
        let place = self.place_of(row);
        if self.table[place] != 0 {
            return self.table[place] - 1;
        }
        self.words.extend_from_slice(row);
        self.len += 1;
        self.table[place] = self.len;
        if 2 * self.len > self.table.len() {
            self.table = vec![0; 4 * self.table.len()].into();
            for index in 0..self.len {
                self.table[self.place_of(self.row(index))] = index + 1;
            }
        }
        self.len - 1
    }

    pub(super) fn include(&mut self, other: &Self) {
        for index in 0..other.len {
            self.insert(other.row(index));
        }
    }

    /// Inserts the union of each row of `left` with each row of `right`.
    pub(super) fn include_unions(&mut self, left: &Self, right: &Self) {
        let union: &mut [u64] = &mut vec![0; self.width];
        let (left, right): (&[u64], &[u64]) = (&left.words, &right.words);
        let mut one = 0;
        while one < left.len() {
            let mut other = 0;
            while other < right.len() {
                let mut at = 0;
                while at < self.width {
                    union[at] = left[one + at] | right[other + at];
                    at += 1;
                }
                self.insert(union);
                other += self.width;
            }
            one += self.width;
        }
    }

    /// The place in the table that holds this row, or else the free one where it belongs.
    fn place_of(&self, row: &[u64]) -> usize {
        const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
        let mut hash = 0_u64;
        let mut at = 0;
        while at < self.key {
            hash = (hash ^ row[at]).wrapping_mul(MIX);
            hash ^= hash >> 32;
            at += 1;
        }
        let mask = self.table.len() - 1;
        let mut place = (hash.wrapping_mul(MIX) >> 32) as usize & mask;
        let words: &[u64] = &self.words;
        while self.table[place] != 0 {
            let start = (self.table[place] - 1) * self.width;
            let mut at = 0;
            while at < self.key && words[start + at] == row[at] {
                at += 1;
            }
            if at == self.key {
                break;
            }
            place = (place + 1) & mask;
        }
        place
    }
}
