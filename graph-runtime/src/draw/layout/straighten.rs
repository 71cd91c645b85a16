//! Moves links sideways to save bends. Dagre places them for curves, which hide small steps.

use std::collections::BTreeMap;

use super::Form;
use super::layers::{Layers, Spot};
use super::sketch::Sketch;

/// From the edge of one spot to the edge of the next, so that a column stays blank between them.
const CLEARANCE: i32 = 2;
/// The most that a box grows on each side to save a bend.
const MAX_GROWTH: i32 = 4;

/// The links at each block's bottom (0) and top (1): first those that run down, then those that run back.
/// Each of these groups shares a port.
type Sides = BTreeMap<(usize, usize), [Vec<usize>; 2]>;

pub(super) fn straighten(sketch: &Sketch<'_>, layers: &mut Layers) {
    let mut sides = Sides::new();
    for (id, link) in sketch.links.iter().enumerate() {
        for (end, block) in [link.upper, link.lower].into_iter().enumerate() {
            sides.entry((block, end)).or_default()[usize::from(link.back)].push(id);
        }
    }
    move_loops_outside(sketch, layers, &sides);
    let neighbours = neighbours(&layers.spots);
    // A link that moves can make room for an earlier one.
    for _ in 0..2 {
        (0..sketch.links.len()).for_each(|link| align(sketch, layers, &sides, &neighbours, link));
    }
    for (&(block, end), [_, back]) in sides
        .iter()
        .filter(|((block, _), _)| sketch.blocks[*block].height > 1)
    {
        widen_to_meet(layers, &neighbours, block, end, back);
    }
    for (&(block, end), groups) in &sides {
        let Spot { x, half, .. } = layers.spots[block];
        let sized = &sketch.blocks[block];
        if let (Some(Form::Label), (&[down], &[back])) =
            (sized.form, (&groups[0][..], &groups[1][..]))
        {
            let side = (layers.column_near(back, end) - layers.column_near(down, end)).signum();
            (layers.ways[down].ports[end], layers.ways[back].ports[end]) =
                (x - side * half, x + side * half);
        } else {
            place_ports(layers, x, sized.reach + half - sized.half, end, groups);
        }
    }
}

/// Where two blocks are linked both ways, puts the way back on the side with fewer other exits to cross.
fn move_loops_outside(sketch: &Sketch<'_>, layers: &mut Layers, sides: &Sides) {
    let Layers { spots, ways } = layers;
    let mut short: Vec<_> = (0..ways.len())
        .filter(|&id| ways[id].spots.len() == 1)
        .collect();
    short.sort_by_key(|&id| (spots[ways[id].label].layer, spots[ways[id].label].x));
    let mut neighbours = neighbours(spots);
    for &[first, second] in short.array_windows() {
        let a = &sketch.links[first];
        let b = &sketch.links[second];
        let left = ways[first].label;
        let right = ways[second].label;
        if (a.upper, a.lower, a.back) != (b.upper, b.lower, !b.back)
            || neighbours[left][1] != Some(right)
        {
            continue;
        }
        let exit = spots[if a.back { right } else { left }].x;
        let exits = sides[&(a.upper, 0)][0]
            .iter()
            .map(|&id| spots[ways[id].spots.start].x);
        let rightwards: i32 = exits.map(|x| (x - exit).signum()).sum();
        if rightwards != 0 && a.back == (rightwards < 0) {
            let mirror = spots[left].x - spots[left].half + spots[right].x + spots[right].half;
            (spots[left].x, spots[right].x) = (mirror - spots[left].x, mirror - spots[right].x);
            neighbours[right][1] = None;
        }
    }
}

/// The spots to the left and right of each.
fn neighbours(spots: &[Spot]) -> Vec<[Option<usize>; 2]> {
    let mut order: Vec<_> = (0..spots.len()).collect();
    order.sort_by_key(|&id| (spots[id].layer, spots[id].x));
    let mut neighbours = vec![[None; 2]; spots.len()];
    for &[left, right] in order.array_windows() {
        if spots[left].layer == spots[right].layer {
            (neighbours[left][1], neighbours[right][0]) = (Some(right), Some(left));
        }
    }
    neighbours
}

/// The first and last columns that a spot may cover.
fn room(spots: &[Spot], [left, right]: [Option<usize>; 2]) -> (i32, i32) {
    (
        left.map_or(i32::MIN, |left| {
            spots[left].x + spots[left].half + CLEARANCE
        }),
        right.map_or(i32::MAX, |right| {
            spots[right].x - spots[right].half - CLEARANCE
        }),
    )
}

/// Cuts a link into the longest stretches that can each keep to one column, and picks the columns.
fn align(
    sketch: &Sketch<'_>,
    layers: &mut Layers,
    sides: &Sides,
    neighbours: &[[Option<usize>; 2]],
    id: usize,
) {
    let link = &sketch.links[id];
    let way = layers.ways[id].spots.clone();
    let spots = &mut layers.spots;
    let mut start = way.start;
    while start < way.end {
        let mut least = i32::MIN;
        let mut most = i32::MAX;
        let mut end = start;
        while end < way.end {
            let (left, right) = room(spots, neighbours[end]);
            let from = least.max(left + spots[end].half);
            let to = most.min(right - spots[end].half);
            if from > to {
                break;
            }
            (least, most, end) = (from, to, end + 1);
        }
        if end == start {
            start += 1;
            continue;
        }

        // A port that is shared has a bend anyway, so the end that has its port to itself comes first.
        let mut ends = vec![(link.lower, 1), (link.upper, 0)];
        ends.retain(|&(_, side)| {
            if side == 0 {
                start == way.start
            } else {
                end == way.end
            }
        });
        ends.sort_by_key(|side| sides[side][usize::from(link.back)].len() > 1);
        let middle = ends
            .iter()
            .map(|&(block, _)| spots[block].x)
            .find(|x| (least..=most).contains(x));
        let within_reach = ends.iter().rev().fold(spots[start].x, |x, &(block, _)| {
            let reach = sketch.blocks[block].reach;
            x.clamp(spots[block].x - reach, spots[block].x + reach)
        });
        let in_loop = link.back || sketch.blocks[link.lower].form == Some(Form::Label);
        let x = middle
            .filter(|_| !in_loop)
            .unwrap_or(within_reach.clamp(least, most));
        spots[start..end].iter_mut().for_each(|spot| spot.x = x);
        start = end;
    }
}

/// Widens a box, where there is room, so that a loop that passes just beside it can meet it head on.
fn widen_to_meet(
    layers: &mut Layers,
    neighbours: &[[Option<usize>; 2]],
    block: usize,
    end: usize,
    back: &[usize],
) {
    let Spot { x, half, .. } = layers.spots[block];
    let (left, right) = room(&layers.spots, neighbours[block]);
    let needed = back
        .iter()
        .map(|&link| (layers.column_near(link, end) - x).abs() + 1)
        .min()
        .unwrap_or(0);
    if (half..=half + MAX_GROWTH).contains(&needed) && left <= x - needed && x + needed <= right {
        layers.spots[block].half = needed;
    }
}

/// Gives each group of links at one side of a block its column.
fn place_ports(
    layers: &mut Layers,
    middle: i32,
    reach: i32,
    end: usize,
    [down, back]: &[Vec<usize>; 2],
) {
    let nearest = |group: &[usize]| {
        group
            .iter()
            .map(|&link| layers.column_near(link, end))
            .min_by_key(|x| (x - middle).abs())
    };
    let least = middle - reach;
    let most = middle + reach;
    // A port that is off centre is better than a lone link with a bend, or a step of one column.
    let slack = if down.len() == 1 { reach } else { reach.min(1) };
    let port = nearest(down)
        .filter(|x| (x - middle).abs() <= slack)
        .unwrap_or(middle);
    let heading = nearest(down).filter(|_| down.len() == 1).unwrap_or(port);
    let ports = match nearest(back) {
        None => [port, middle],
        Some(x) if down.is_empty() => [port, x.clamp(least, most)],
        Some(x) if x < heading => {
            let port = port.max(least + CLEARANCE);
            [port, x.clamp(least, port - CLEARANCE)]
        }
        Some(x) => {
            let port = port.min(most - CLEARANCE);
            [port, x.clamp(port + CLEARANCE, most)]
        }
    };
    for (group, port) in [down, back].into_iter().zip(ports) {
        group
            .iter()
            .for_each(|&link| layers.ways[link].ports[end] = port);
    }
}
