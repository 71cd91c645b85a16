//! Turns graphs recorded from LangGraph into `graph!` source, builds it and runs it. See `README.md`.

mod case;
mod races;
mod runs;
mod source;

// Parts of the generated programs. They are named here so that lints and rustfmt see them.
#[allow(dead_code)]
mod replay;
#[allow(dead_code)]
mod state;
