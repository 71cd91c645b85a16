//! Graphs that run without a thread.

mod cache;
mod cached_messages;
mod called_graphs;
mod concurrency;
mod events;
mod failures;
mod macros;
mod reducers;
mod routing;
mod steps;
mod sub_agents;
mod subgraphs;
mod tracing_spans;

#[path = "../support/trace.rs"]
mod trace;
