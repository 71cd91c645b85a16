//! Ids for messages and tool calls.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use compact_str::CompactString;

static PROCESS: LazyLock<CompactString> = LazyLock::new(|| {
    // Bytes 6 and 8 of a UUID hold its version, so they are not random.
    let random = uuid::Uuid::new_v4().into_bytes();
    random[..6]
        .iter()
        .chain(&random[7..8])
        .chain(&random[9..])
        .map(|&byte| digit(byte.into()))
        .collect()
});

/// Whether [`fresh_id`] gave this id in this process, so that nobody chose it.
pub(crate) fn is_generated(id: &str) -> bool {
    let count = id.strip_prefix(PROCESS.as_str());
    count.is_some_and(|count| count.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

/// Returns an id that no other process or call returns: 70 bits drawn once per process, then a counter.
pub(crate) fn fresh_id() -> CompactString {
    static NEXT: AtomicU64 = AtomicU64::new(1);

    let mut id = PROCESS.clone();
    let mut count = NEXT.fetch_add(1, Ordering::Relaxed);
    while count > 0 {
        id.push(digit(count));
        count /= 32;
    }
    id
}

fn digit(bits: u64) -> char {
    b"0123456789abcdefghjkmnpqrstvwxyz"[(bits % 32) as usize].into()
}
