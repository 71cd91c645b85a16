//! A picture whose parts have their places.

use unicode_width::UnicodeWidthStr;

use crate::draw::picture::{Kind, Stroke};

/// The number of cells that `text` covers in a terminal.
pub(crate) fn columns(text: &str) -> i32 {
    text.width() as i32
}

/// A column and a row.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Point {
    pub(crate) x: i32,
    pub(crate) y: i32,
}

impl Point {
    pub(crate) fn distance(self, other: Self) -> i32 {
        (other.x - self.x).abs() + (other.y - self.y).abs()
    }

    /// The point `steps` nearer to `other`, which is in the same row or column.
    pub(crate) fn towards(self, other: Self, steps: i32) -> Self {
        Self {
            x: self.x + (other.x - self.x).signum() * steps,
            y: self.y + (other.y - self.y).signum() * steps,
        }
    }
}

/// Shapes and routes, all within `width` by `height` cells from the origin.
pub(crate) struct Scene {
    pub(crate) width: i32,
    pub(crate) height: i32,
    /// A frame comes before the shapes in it.
    pub(crate) shapes: Vec<Shape>,
    pub(crate) routes: Vec<Route>,
}

impl Scene {
    /// Moves the parts sideways until they touch the left edge.
    pub(super) fn around(shapes: Vec<Shape>, routes: Vec<Route>) -> Self {
        let corners = shapes
            .iter()
            .flat_map(|shape| [shape.top_left(), shape.bottom_right()]);
        let points = corners.chain(routes.iter().flat_map(|route| route.points.iter().copied()));
        let left = points.clone().map(|point| point.x).min().unwrap_or(0);
        let (right, bottom) =
            points.fold((left, 0), |(x, y), point| (x.max(point.x), y.max(point.y)));
        let mut scene = Self {
            width: right - left + 1,
            height: bottom + 1,
            shapes,
            routes,
        };
        scene.shift(-left, 0);
        scene
    }

    pub(super) fn shift(&mut self, right: i32, down: i32) {
        let tops = self.shapes.iter_mut().map(|shape| &mut shape.top);
        for point in tops.chain(self.routes.iter_mut().flat_map(|route| &mut route.points)) {
            *point = Point {
                x: point.x + right,
                y: point.y + down,
            };
        }
    }
}

/// Text, with a border if it is more than one row high.
pub(crate) struct Shape {
    pub(crate) form: Form,
    pub(crate) text: String,
    /// The path of the node that this shows, or nothing.
    pub(crate) path: String,
    /// The middle of the first row.
    pub(super) top: Point,
    /// The number of columns on each side of the middle.
    pub(super) half: i32,
    pub(super) height: i32,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Node(Kind),
    /// The border of an opened subgraph, with its text in the top side.
    Frame,
    Label,
}

impl Shape {
    pub(super) fn label(text: &str, middle: Point) -> Self {
        let half = columns(text) / 2;
        Self {
            form: Form::Label,
            text: text.to_owned(),
            path: String::new(),
            top: middle,
            half,
            height: 1,
        }
    }

    pub(crate) fn top_left(&self) -> Point {
        Point {
            x: self.top.x - self.half,
            ..self.top
        }
    }

    pub(crate) fn bottom_right(&self) -> Point {
        Point {
            x: self.top.x + self.half,
            y: self.top.y + self.height - 1,
        }
    }

    pub(crate) fn text_middle(&self) -> Point {
        let down = if self.form == Form::Frame {
            0
        } else {
            self.height / 2
        };
        Point {
            y: self.top.y + down,
            ..self.top
        }
    }
}

/// An edge, as its ends and the right-angle bends between them. It starts and ends vertically.
pub(crate) struct Route {
    pub(crate) points: Vec<Point>,
    pub(crate) stroke: Stroke,
    pub(crate) tip: Tip,
}

/// Where a route's arrowhead points.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tip {
    None,
    AtBorder,
    /// At text that has no border above it.
    AtWord,
}
