//! Places a picture on a grid of character cells, flowing down the page.
//!
//! An opened subgraph is laid out first, and is then one large block of its parent. For each graph:
//! [`sketch`] sizes the blocks and points every link downwards, [`layers`] has dagre give them layers and
//! columns, [`straighten`] removes needless bends, [`channel`] finds rows for the bends that remain, and
//! [`rows`] stacks it all.

mod channel;
mod layers;
mod listing;
mod rows;
mod scene;
mod sketch;
mod straighten;

use self::layers::{Budget, Layers};
pub(super) use self::scene::{Form, Point, Route, Scene, Shape, Tip, columns};
use self::sketch::Sketch;
use super::picture::Picture;

pub(super) fn scene(picture: &Picture) -> Scene {
    lay_out(picture, false, &mut Budget::default()).unwrap_or_else(|| listing::scene(picture))
}

/// In a `framed` scene, `START` and `END` are not shown: they are points in the first and last rows, where
/// the frame will be. Gives `None` when the budget runs out.
fn lay_out(picture: &Picture, framed: bool, budget: &mut Budget) -> Option<Scene> {
    let mut insides = Vec::new();
    for node in &picture.nodes {
        insides.push(match &node.inside {
            Some(inside) => Some(lay_out(inside, true, budget)?),
            None => None,
        });
    }
    let sketch = Sketch::new(picture, insides, framed);
    let mut layers = Layers::new(&sketch, budget)?;
    straighten::straighten(&sketch, &mut layers);
    Some(rows::stack(sketch, &layers))
}
