//! Paints a scene as an image.

use std::fmt::{self, Display, Formatter};

use super::layout::{Form, Point, Route, Scene, Shape, Tip, columns};
use super::picture::{Kind, Role};
use super::theme::{self, Colours};

// In pixels. A column is a little wider than a character of the font.
const COLUMN: i32 = 8;
const ROW: i32 = 20;
const FONT_SIZE: i32 = 13;
const MARGIN: i32 = 24;
const BEND: i32 = 7;
const ARROW: i32 = 8;
const HALF_PILL: i32 = 11;

pub(super) struct Svg<'a> {
    pub(super) title: &'a str,
    pub(super) scene: &'a Scene,
}

impl Display for Svg<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Scene {
            width,
            height,
            shapes,
            routes,
        } = self.scene;
        let width = (width - 1) * COLUMN + 2 * MARGIN;
        let height = (height - 1) * ROW + 2 * MARGIN;
        writeln!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" font-family="ui-monospace, Menlo, 'DejaVu Sans Mono', Consolas, monospace" font-size="{FONT_SIZE}" stroke-width="1.4" xml:space="preserve">"#
        )?;
        writeln!(f, "<title>{}</title>", escaped(self.title))?;
        writeln!(
            f,
            r#"<rect width="{width}" height="{height}" fill="{}"/>"#,
            theme::PAPER
        )?;
        for frame in shapes.iter().filter(|shape| shape.form == Form::Frame) {
            let colours = Colours {
                fill: theme::FRAME,
                ..theme::node(Kind::Subgraph)
            };
            group(f, "frame", &frame.path, |f| outline(f, frame, colours, 0))?;
        }
        // Where edges share a line, the plain one shows.
        let (plain, coloured): (Vec<_>, _) = routes
            .iter()
            .partition(|route| route.stroke.role == Role::Plain);
        for route in coloured.into_iter().chain(plain) {
            group(f, edge_class(route.stroke.role), "", |f| line(f, route))?;
        }
        for shape in shapes {
            group(f, shape_class(shape.form), &shape.path, |f| {
                foreground(f, shape)
            })?;
        }
        writeln!(f, "</svg>")
    }
}

/// Names a part, so that a page which holds the image can find and restyle it.
fn group(
    f: &mut Formatter<'_>,
    class: &str,
    path: &str,
    paint: impl FnOnce(&mut Formatter<'_>) -> fmt::Result,
) -> fmt::Result {
    match path {
        "" => writeln!(f, r#"<g class="{class}">"#)?,
        _ => writeln!(
            f,
            r#"<g class="{class}" data-node="{}">"#,
            escaped(path).replace('"', "&quot;")
        )?,
    }
    paint(f)?;
    writeln!(f, "</g>")
}

fn shape_class(form: Form) -> &'static str {
    match form {
        Form::Label => "label",
        Form::Node(Kind::Terminal) => "terminal",
        Form::Node(Kind::Join) => "join",
        Form::Node(Kind::Task) => "node",
        Form::Node(Kind::Deferred) => "node deferred",
        Form::Node(Kind::Subgraph) | Form::Frame => "node subgraph",
    }
}

fn edge_class(role: Role) -> &'static str {
    match role {
        Role::Plain => "edge",
        Role::Send => "edge send",
        Role::Error => "edge error",
    }
}

/// The middle of a cell.
fn pixel(cell: Point) -> Point {
    Point {
        x: MARGIN + cell.x * COLUMN,
        y: MARGIN + cell.y * ROW,
    }
}

fn foreground(f: &mut Formatter<'_>, shape: &Shape) -> fmt::Result {
    let Point { x, y } = pixel(shape.text_middle());
    let half_text = columns(&shape.text) * COLUMN / 2;
    let mut pill = |colours, padding: i32, half_height: i32| {
        let corner = Point {
            x: x - half_text - padding,
            y: y - half_height,
        };
        rectangle(
            f,
            corner,
            2 * (half_text + padding),
            2 * half_height,
            half_height,
            colours,
        )
    };
    match shape.form {
        Form::Node(kind @ (Kind::Terminal | Kind::Join)) => {
            pill(theme::node(kind), COLUMN, HALF_PILL)?
        }
        Form::Frame => pill(theme::node(Kind::Subgraph), COLUMN, HALF_PILL)?,
        Form::Label => pill(
            Colours {
                fill: theme::PAPER,
                border: "none",
            },
            3,
            8,
        )?,
        Form::Node(Kind::Subgraph) => {
            outline(f, shape, theme::node(Kind::Subgraph), 0)?;
            outline(f, shape, theme::node(Kind::Subgraph), 3)?;
        }
        Form::Node(kind) => outline(f, shape, theme::node(kind), 0)?,
    }
    let baseline = y + FONT_SIZE / 3;
    let text = escaped(&shape.text);
    writeln!(
        f,
        r#"<text x="{x}" y="{baseline}" text-anchor="middle" fill="{}">{text}</text>"#,
        theme::INK
    )
}

fn outline(f: &mut Formatter<'_>, shape: &Shape, colours: Colours, inset: i32) -> fmt::Result {
    let first = pixel(shape.top_left());
    let last = pixel(shape.bottom_right());
    let corner = Point {
        x: first.x + inset,
        y: first.y + inset,
    };
    rectangle(
        f,
        corner,
        last.x - inset - corner.x,
        last.y - inset - corner.y,
        BEND - inset,
        colours,
    )
}

fn rectangle(
    f: &mut Formatter<'_>,
    corner: Point,
    width: i32,
    height: i32,
    radius: i32,
    colours: Colours,
) -> fmt::Result {
    let Point { x, y } = corner;
    let Colours { fill, border } = colours;
    writeln!(
        f,
        r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="{radius}" fill="{fill}" stroke="{border}"/>"#
    )
}

fn line(f: &mut Formatter<'_>, route: &Route) -> fmt::Result {
    let points: Vec<_> = route.points.iter().copied().map(pixel).collect();
    let (&[first, ..], &[.., before, last]) = (&points[..], &points[..]) else {
        return Ok(());
    };
    let (short, arrow) = match route.tip {
        Tip::None => (0, 0),
        Tip::AtBorder => (1, ARROW),
        Tip::AtWord => (HALF_PILL + 1, ARROW),
    };
    let tip = last.towards(before, short);
    let base = last.towards(before, short + arrow);

    write!(f, r#"<path d="M{} {}"#, first.x, first.y)?;
    for &[from, corner, to] in points.array_windows() {
        let radius = BEND
            .min(corner.distance(from) / 2)
            .min(corner.distance(to) / 2);
        let enter = corner.towards(from, radius);
        let leave = corner.towards(to, radius);
        write!(
            f,
            "L{} {}Q{} {} {} {}",
            enter.x, enter.y, corner.x, corner.y, leave.x, leave.y
        )?;
    }
    let colour = theme::edge(route.stroke.role);
    let dashes = if route.stroke.dashed {
        r#" stroke-dasharray="4 3""#
    } else {
        ""
    };
    writeln!(
        f,
        r#"L{} {}" fill="none" stroke="{colour}"{dashes}/>"#,
        base.x, base.y
    )?;
    if arrow > 0 {
        writeln!(
            f,
            r#"<path d="M{} {}L{} {}h9z" fill="{colour}"/>"#,
            tip.x,
            tip.y,
            f64::from(base.x) - 4.5,
            base.y
        )?;
    }
    Ok(())
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
