//! Stacks the layers and the channels between them, giving each no more rows than it needs.

use super::channel::{Channel, Hop};
use super::layers::{Layers, Way};
use super::sketch::{Link, Sketch};
use super::{Form, Point, Route, Scene, Shape, Tip, columns};

/// A layer and the channel below it.
struct Band {
    top: i32,
    first_track: i32,
    channel: Channel,
}

pub(super) fn stack(sketch: Sketch<'_>, layers: &Layers) -> Scene {
    let bands = bands(&sketch, layers);
    let place = |spot: usize| Point {
        x: layers.spots[spot].x,
        y: bands[layers.spots[spot].layer].top,
    };
    let mut shapes = Vec::new();
    let mut routes = Vec::new();
    for (link, way) in sketch.links.iter().zip(&layers.ways) {
        let mut route = route(&sketch, layers, &bands, link, way);
        if link.back && sketch.blocks[link.lower].form == Some(Form::Label) {
            // The link just before this one is the first half of the same edge.
            route.points.splice(
                ..0,
                routes.pop().into_iter().flat_map(|down: Route| down.points),
            );
        }
        routes.push(route);
        if !link.label.is_empty() {
            shapes.push(Shape::label(link.label, place(way.label)));
        }
    }
    for (id, block) in sketch.blocks.into_iter().enumerate() {
        let top = place(id);
        let half = layers.spots[id].half;
        let height = block.height;
        let form = block
            .form
            .filter(|&form| form != Form::Label || !block.text.is_empty());
        shapes.extend(form.map(|form| Shape {
            form,
            text: block.text.into(),
            path: block.path.into(),
            top,
            half,
            height,
        }));
        if let Some(mut inside) = block.inside {
            inside.shift(top.x - inside.width / 2, top.y);
            shapes.append(&mut inside.shapes);
            routes.append(&mut inside.routes);
        }
    }
    let height = bands.last().map_or(0, |band| band.first_track);
    Scene {
        height,
        ..Scene::around(shapes, routes)
    }
}

fn route(
    sketch: &Sketch<'_>,
    layers: &Layers,
    bands: &[Band],
    link: &Link<'_>,
    way: &Way,
) -> Route {
    let top = |block: usize| bands[layers.spots[block].layer].top;
    let mut points = vec![Point {
        x: way.ports[0],
        y: top(link.upper) + sketch.blocks[link.upper].height - 1,
    }];
    for (layer, hop) in hops(layers, link, way) {
        let Band {
            first_track,
            channel,
            ..
        } = &bands[layer];
        let mut from = hop.top;
        for (track, to) in channel.turns(hop) {
            points.extend([from, to].map(|x| Point {
                x,
                y: first_track + track,
            }));
            from = to;
        }
    }
    points.push(Point {
        x: way.ports[1],
        y: top(link.lower),
    });
    if link.back {
        points.reverse();
    }

    let target = &sketch.blocks[if link.back { link.upper } else { link.lower }];
    let above_title = !link.back
        && (way.ports[1] - layers.spots[link.lower].x).abs() <= columns(target.text) / 2 + 1;
    let tip = match target.form {
        None => Tip::None,
        Some(form) if target.height == 1 || (form == Form::Frame && above_title) => Tip::AtWord,
        Some(_) => Tip::AtBorder,
    };
    Route {
        points,
        stroke: link.stroke,
        tip,
    }
}

/// The link's step out of each layer that it starts in or passes.
fn hops(layers: &Layers, link: &Link<'_>, way: &Way) -> impl Iterator<Item = (usize, Hop)> {
    let between = layers.spots[way.spots.clone()].iter().map(|spot| spot.x);
    let tops = [way.ports[0]].into_iter().chain(between.clone());
    let hops = tops
        .zip(between.chain([way.ports[1]]))
        .map(|(top, bottom)| Hop { top, bottom });
    (layers.spots[link.upper].layer..).zip(hops)
}

fn bands(sketch: &Sketch<'_>, layers: &Layers) -> Vec<Band> {
    #[derive(Clone, Default)]
    struct Needs {
        height: i32,
        hops: Vec<Hop>,
        /// Rows for arrowheads, before the tracks and after them.
        before: bool,
        after: bool,
        /// Whether a label follows, which needs some line before it to show the kind of edge.
        line: bool,
    }
    let mut needs = vec![Needs::default(); layers.count()];
    for (block, spot) in sketch.blocks.iter().zip(&layers.spots) {
        needs[spot.layer].height = needs[spot.layer].height.max(block.height);
    }
    for (link, way) in sketch.links.iter().zip(&layers.ways) {
        hops(layers, link, way).for_each(|(layer, hop)| needs[layer].hops.push(hop));
        let upper = layers.spots[link.upper].layer;
        let lower = layers.spots[link.lower].layer;
        needs[upper].before |= link.back;
        needs[lower - 1].after |=
            !matches!(sketch.blocks[link.lower].form, None | Some(Form::Label));
        if !link.label.is_empty() {
            let layer = layers.spots[way.label].layer;
            needs[layer].height = needs[layer].height.max(1);
            needs[layer - 1].line = true;
        }
    }

    let mut top = 0;
    let bands = needs.into_iter().enumerate().map(|(layer, needs)| {
        let channel = Channel::new(&needs.hops, layer % 2 == 0);
        let first_track = top + needs.height + i32::from(needs.before);
        let band_top = top;
        top = first_track + channel.tracks().max(i32::from(needs.line)) + i32::from(needs.after);
        Band {
            top: band_top,
            first_track,
            channel,
        }
    });
    bands.collect()
}
