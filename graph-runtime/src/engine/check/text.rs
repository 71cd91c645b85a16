//! Builds a message in a constant, where `format!` cannot run.

const CAPACITY: usize = 4096;

pub struct Text {
    bytes: [u8; CAPACITY],
    length: usize,
}

impl Text {
    pub(super) const EMPTY: Self = Self {
        bytes: [0; CAPACITY],
        length: 0,
    };

    /// Leaves out a piece that does not fit, so that the text stays valid UTF-8.
    pub(super) const fn push_bytes(&mut self, piece: &[u8]) {
        if piece.len() <= CAPACITY - self.length {
            self.bytes
                .split_at_mut(self.length)
                .1
                .split_at_mut(piece.len())
                .0
                .copy_from_slice(piece);
            self.length += piece.len();
        }
    }

    pub(super) const fn push(&mut self, mut pieces: &[&str]) {
        while let [piece, rest @ ..] = pieces {
            self.push_bytes(piece.as_bytes());
            pieces = rest;
        }
    }

    pub const fn as_str(&self) -> &str {
        match std::str::from_utf8(self.bytes.split_at(self.length).0) {
            Ok(text) => text,
            Err(_) => "two nodes race on a key",
        }
    }
}
