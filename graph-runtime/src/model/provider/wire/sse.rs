//! Server-sent events. Only their data is read: every protocol repeats an event's name inside it.

/// Cuts a byte stream into events, wherever its chunks happen to end.
#[derive(Default)]
pub(super) struct EventReader {
    /// The start of a line whose end is in a later chunk.
    line: Vec<u8>,
    data: Vec<u8>,
    after_carriage_return: bool,
}

impl EventReader {
    /// Consumes `input` up to the end of the next event, and returns that event's data.
    pub fn next<'a, 'chunk: 'a>(&'a mut self, input: &mut &'chunk [u8]) -> Option<&'a [u8]> {
        if self.data.last() != Some(&b'\n') {
            self.data.clear();
        }
        loop {
            if !input.is_empty() && std::mem::take(&mut self.after_carriage_return) {
                *input = input.strip_prefix(b"\n").unwrap_or(input);
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', input) else {
                self.line.extend_from_slice(std::mem::take(input));
                return None;
            };
            // Nearly every event is one line of data within one chunk, which need not be copied.
            if self.line.is_empty()
                && self.data.is_empty()
                && let (Some(data @ [_, ..]), Some(rest)) = (
                    input[..end].strip_prefix(b"data: "),
                    input[end..].strip_prefix(b"\n\n"),
                )
            {
                *input = rest;
                return Some(data);
            }
            let mut line = &input[..end];
            self.after_carriage_return = input[end] == b'\r';
            *input = &input[end + 1..];
            if !self.line.is_empty() {
                self.line.extend_from_slice(line);
                line = &self.line;
            }

            if line.is_empty() && !self.data.is_empty() {
                // Without its final line break, the data is known to be spent on the next call.
                self.data.truncate(self.data.trim_ascii_end().len());
                if !self.data.is_empty() {
                    return Some(&self.data);
                }
            } else if let Some(value) = line
                .strip_prefix(BYTE_ORDER_MARK)
                .unwrap_or(line)
                .strip_prefix(b"data:")
            {
                self.data
                    .extend_from_slice(value.strip_prefix(b" ").unwrap_or(value));
                self.data.push(b'\n');
            }
            self.line.clear();
        }
    }
}

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
