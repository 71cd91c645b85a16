//! Memory that outlives a thread.
