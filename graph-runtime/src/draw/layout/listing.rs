//! A picture as a list of its edges, for a graph that is too tangled to lay out.

use super::{Point, Scene, Shape, columns};
use crate::draw::picture::{Kind, Picture};

pub(super) fn scene(picture: &Picture) -> Scene {
    let mut lines = vec![(
        0,
        format!("{} is too tangled to lay out. Its edges:", picture.name),
    )];
    list(picture, 0, &mut lines);
    let shapes = (0..).zip(lines).map(|(y, (indent, line))| {
        Shape::label(
            &line,
            Point {
                x: indent + columns(&line) / 2,
                y,
            },
        )
    });
    Scene::around(shapes.collect(), Vec::new())
}

fn list(picture: &Picture, indent: i32, lines: &mut Vec<(i32, String)>) {
    let first_join = picture
        .nodes
        .partition_point(|node| node.kind != Kind::Join);
    let name = |id: usize| match id.checked_sub(first_join) {
        Some(join) => format!("join {}", join + 1),
        None => picture.nodes[id].caption.clone(),
    };
    for edge in &picture.edges {
        let line = if edge.stroke.dashed {
            "┄┄"
        } else {
            "──"
        };
        let label = if edge.label.is_empty() {
            String::new()
        } else {
            format!("{line} {} ", edge.label)
        };
        lines.push((
            indent,
            format!("{} {label}{line}▶ {}", name(edge.from), name(edge.to)),
        ));
    }
    for node in &picture.nodes {
        if let Some(inside) = &node.inside {
            lines.push((indent, format!("In {}:", node.caption)));
            list(inside, indent + 2, lines);
        }
    }
}
