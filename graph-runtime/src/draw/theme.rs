//! The colours that SVG, DOT and Mermaid share.

use super::picture::{Kind, Role};

pub(super) const INK: &str = "#1e293b";
#[cfg(feature = "draw")]
pub(super) const PAPER: &str = "#ffffff";
/// The inside of an opened subgraph.
pub(super) const FRAME: &str = "#faf8ff";

pub(super) struct Colours {
    pub(super) fill: &'static str,
    pub(super) border: &'static str,
}

pub(super) fn node(kind: Kind) -> Colours {
    let (fill, border) = match kind {
        Kind::Terminal => ("#e2e8f0", "#64748b"),
        Kind::Join => ("#dcfce7", "#16a34a"),
        Kind::Task => ("#eff6ff", "#3b82f6"),
        Kind::Deferred => ("#fef9c3", "#ca8a04"),
        Kind::Subgraph => ("#ede9fe", "#8b5cf6"),
    };
    Colours { fill, border }
}

pub(super) fn edge(role: Role) -> &'static str {
    match role {
        Role::Plain => "#64748b",
        Role::Send => "#0d9488",
        Role::Error => "#dc2626",
    }
}
