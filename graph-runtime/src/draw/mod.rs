//! Pictures of a graph, all made offline.
//!
//! A [`Picture`] says what to show. Mermaid and DOT leave the placing to their readers; text and SVG
//! paint the same `layout`, which needs the `draw` feature.

mod dot;
#[cfg(feature = "draw")]
mod layout;
mod mermaid;
mod picture;
#[cfg(feature = "draw")]
mod svg;
#[cfg(feature = "draw")]
mod text;
mod theme;

use self::picture::Picture;
use crate::engine::wiring::Wiring;

/// A picture of a graph, as terminal text, SVG, Mermaid or DOT. It displays as text.
/// Text and SVG need the `draw` feature, which is on by default.
///
/// Conditional edges are dashed and carry their arm's pattern. Sends, joins, error edges, deferred nodes,
/// breakpoints and subgraphs are named as such.
///
/// ```
/// # use graph_runtime::prelude::*;
/// # #[derive(State, Clone, Default)]
/// # struct Draft {}
/// graph! { Editor<Draft> { node write = pass; START -> write -> END; } }
///
/// println!("{}", Editor::diagram());
/// assert!(Editor::diagram().mermaid().contains("write"));
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Diagram {
    wiring: &'static Wiring,
    open_subgraphs: bool,
}

impl Diagram {
    #[doc(hidden)]
    pub fn new(wiring: &'static Wiring) -> Self {
        Self {
            wiring,
            open_subgraphs: false,
        }
    }

    /// Shows each subgraph as a box around its own nodes, at every depth.
    ///
    /// Subgraphs stay closed past 32 levels, or where opening one would take the picture past 5,000 nodes.
    pub fn open_subgraphs(self) -> Self {
        Self {
            open_subgraphs: true,
            ..self
        }
    }

    /// A Mermaid flowchart, which GitHub draws from a `mermaid` code block.
    #[must_use]
    pub fn mermaid(&self) -> String {
        mermaid::Mermaid(&self.picture()).to_string()
    }

    /// A Graphviz `digraph`.
    #[must_use]
    pub fn dot(&self) -> String {
        dot::Dot(&self.picture()).to_string()
    }

    /// A self-contained SVG image. A graph too tangled to lay out quickly is shown as a list of its edges.
    #[cfg(feature = "draw")]
    #[must_use]
    pub fn svg(&self) -> String {
        let picture = self.picture();
        svg::Svg {
            title: &picture.name,
            scene: &layout::scene(&picture),
        }
        .to_string()
    }

    /// Lines of box-drawing characters, with no newline after the last. A graph too tangled to lay out
    /// quickly is shown as a list of its edges.
    #[cfg(feature = "draw")]
    #[must_use]
    pub fn text(&self) -> String {
        text::paint(&layout::scene(&self.picture()))
    }

    fn picture(&self) -> Picture {
        Picture::new(self.wiring, self.open_subgraphs)
    }
}

#[cfg(feature = "draw")]
impl std::fmt::Display for Diagram {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text())
    }
}
