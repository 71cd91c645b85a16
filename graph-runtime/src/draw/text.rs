//! Paints a scene in box-drawing characters.

use super::layout::{Form, Point, Route, Scene, Shape, Tip, columns};
use super::picture::Kind;

// The sides of a cell that lines leave by.
const UP: u8 = 1;
const DOWN: u8 = 2;
const LEFT: u8 = 4;
const RIGHT: u8 = 8;
const VERTICAL: u8 = UP | DOWN;
const HORIZONTAL: u8 = LEFT | RIGHT;

/// The character for each set of sides.
const LIGHT: [char; 16] = [
    ' ', '│', '│', '│', '─', '╯', '╮', '┤', '─', '╰', '╭', '├', '─', '┴', '┬', '┼',
];
/// The same on a subgraph's border, which edges meet only from above and below.
const DOUBLE: [char; 16] = [
    ' ', '║', '║', '║', '═', '╝', '╗', '╣', '═', '╚', '╔', '╠', '═', '╧', '╤', '╪',
];

pub(super) fn paint(scene: &Scene) -> String {
    let mut canvas = Canvas {
        rows: vec![Vec::new(); scene.height as usize],
    };
    scene.routes.iter().for_each(|route| canvas.route(route));
    scene.shapes.iter().for_each(|shape| canvas.shape(shape));
    canvas
        .rows
        .iter()
        .map(|row| line(row))
        .collect::<Vec<_>>()
        .join("\n")
}

fn line(row: &[Cell<'_>]) -> String {
    let mut line = String::new();
    for cell in row {
        match cell.text {
            Some(text) => line.push_str(text),
            None => line.push(cell.glyph()),
        }
    }
    line.truncate(line.trim_end_matches(' ').len());
    line
}

#[derive(Clone, Copy, Default)]
struct Cell<'a> {
    sides: u8,
    /// The sides whose line is not dashed.
    solid: u8,
    /// Whether a line turns or ends here, so that lines meet and do not just cross.
    junction: bool,
    double: bool,
    /// Shown in place of the lines. A string is held by its first cell, and the others that it covers are empty.
    text: Option<&'a str>,
}

impl Cell<'_> {
    fn glyph(self) -> char {
        let crossing = self.sides == VERTICAL | HORIZONTAL && !self.junction;
        let sides = if crossing { VERTICAL } else { self.sides };
        match (sides, self.solid & sides) {
            _ if self.double => DOUBLE[usize::from(sides)],
            (VERTICAL, 0) => '┆',
            (HORIZONTAL, 0) => '┄',
            _ => LIGHT[usize::from(sides)],
        }
    }
}

struct Canvas<'a> {
    rows: Vec<Vec<Cell<'a>>>,
}

impl<'a> Canvas<'a> {
    fn cell(&mut self, at: Point) -> &mut Cell<'a> {
        let row = &mut self.rows[at.y as usize];
        let x = at.x as usize;
        if row.len() <= x {
            row.resize(x + 1, Cell::default());
        }
        &mut row[x]
    }

    fn route(&mut self, route: &Route) {
        self.path(&route.points, route.stroke.dashed, false);
        if let (&[.., before, last], Tip::AtBorder | Tip::AtWord) = (&route.points[..], route.tip) {
            // The arrowhead stops short of the border, and leaves it whole.
            self.cell(last).sides &= !side(last, before);
            self.cell(last.towards(before, 1)).text =
                Some(if before.y < last.y { "▼" } else { "▲" });
        }
    }

    fn shape(&mut self, shape: &'a Shape) {
        let first = shape.top_left();
        let mut last = shape.bottom_right();
        if first.y < last.y {
            // Text of even width has a spare column on its right, unless an edge attaches there.
            let attached = [first.y, last.y]
                .iter()
                .any(|&y| self.cell(Point { x: last.x - 1, y }).junction);
            last.x -=
                i32::from(columns(&shape.text) % 2 == 0 && shape.form != Form::Frame && !attached);
            let corners = [
                first,
                Point { x: last.x, ..first },
                last,
                Point { x: first.x, ..last },
                first,
            ];
            self.path(
                &corners,
                false,
                matches!(shape.form, Form::Frame | Form::Node(Kind::Subgraph)),
            );
        }
        let middle = shape.text_middle();
        let width = columns(&shape.text).max(1);
        let start = middle.x - width / 2;
        for x in start..start + width {
            self.cell(Point { x, ..middle }).text = Some("");
        }
        // Text that takes no room would pull the rest of the row left.
        let text = if columns(&shape.text) == 0 {
            " "
        } else {
            &shape.text
        };
        self.cell(Point { x: start, ..middle }).text = Some(text);
        if shape.form == Form::Frame {
            self.cell(Point {
                x: start - 1,
                ..middle
            })
            .text = Some(" ");
            self.cell(Point {
                x: start + width,
                ..middle
            })
            .text = Some(" ");
        }
    }

    fn path(&mut self, points: &[Point], dashed: bool, double: bool) {
        for &[from, to] in points.array_windows() {
            let onward = side(from, to);
            let back = side(to, from);
            let length = from.distance(to);
            for step in 0..=length {
                let sides =
                    if step < length { onward } else { 0 } | if step > 0 { back } else { 0 };
                let cell = self.cell(from.towards(to, step));
                cell.sides |= sides;
                cell.solid |= if dashed { 0 } else { sides };
                cell.junction |= step == 0 || step == length;
                cell.double |= double;
            }
        }
    }
}

/// The side of `from` that faces `to`.
fn side(from: Point, to: Point) -> u8 {
    match (to.x - from.x, to.y - from.y) {
        (_, ..0) => UP,
        (_, 1..) => DOWN,
        (..0, 0) => LEFT,
        (0.., 0) => RIGHT,
    }
}
