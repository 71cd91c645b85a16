//! Runs graphs.

mod draw;
pub mod wiring;

pub use draw::Diagram;
