//! Tools, the tool node and the ready-made agent.

mod approval;
mod blocking;
mod declaring;
mod delegation;
mod failures;
mod flattening;
mod history;
#[cfg(feature = "sqlite")]
mod hooks;
mod open_calls;
mod parallel;
mod pauses;
mod react;
mod secrets;
mod support;
mod values;
#[cfg(feature = "sqlite")]
mod whole_program;

#[path = "../support/trace.rs"]
mod trace;
