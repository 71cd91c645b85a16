//! Whatever the graph, nothing is lost and the lines say what the wiring says.

use std::collections::HashMap;

use fastrand::Rng;
use graph_runtime::__private::wiring::{Exits, Target, Wiring};
use graph_runtime::Diagram;

use crate::{svg_texts, wirings};

type Point = (i32, i32);

#[test]
fn every_name_and_label_appears_in_every_format() {
    for seed in 0..60 {
        let mut words = vec!["START".to_owned(), "END".to_owned()];
        let wiring = wirings::random(
            &mut Rng::with_seed(seed),
            1 + seed as usize % 10,
            2,
            &mut words,
        );
        let diagram = Diagram::new(wiring).open_subgraphs();
        let text = diagram.text();
        assert!(!text.contains("tangled"), "seed {seed}");
        for drawn in [
            text,
            svg_texts(&diagram.svg()).join("\n"),
            diagram.mermaid(),
            diagram.dot(),
        ] {
            let missing: Vec<_> = words.iter().filter(|word| !drawn.contains(*word)).collect();
            assert!(
                missing.is_empty(),
                "seed {seed} loses {missing:?}:\n{drawn}"
            );
        }
    }
}

#[test]
fn lines_join_the_right_boxes_and_overlap_only_at_a_shared_end() {
    for seed in 0..60 {
        let wiring = wirings::random(
            &mut Rng::with_seed(seed),
            1 + seed as usize % 12,
            0,
            &mut Vec::new(),
        );
        let diagram = Diagram::new(wiring);
        let (boxes, lines) = read_svg(&diagram.svg());
        let name_at = |point| {
            boxes
                .iter()
                .find(|area| area.holds(point, -10))
                .map_or("nothing", |area| &area.name)
        };
        let mut drawn: Vec<_> = lines
            .iter()
            .map(|line| (name_at(line[0]), name_at(line[line.len() - 1])))
            .collect();
        drawn.sort();
        assert_eq!(drawn, edges(wiring), "seed {seed}:\n{diagram}");

        let mut users = HashMap::<(Point, Point), &[Point]>::new();
        for line in &lines {
            for step in steps(line) {
                let inside = boxes.iter().any(|area| area.holds(step.0, 12));
                let other = users.insert(step, line).unwrap_or(line);
                let related = other.first() == line.first() || other.last() == line.last();
                assert!(related && !inside, "seed {seed}, at {step:?}:\n{diagram}");
            }
        }
    }
}

/// The names at the ends of each edge, sorted.
fn edges(wiring: &'static Wiring) -> Vec<(&'static str, &'static str)> {
    let name = |target: &Target| match *target {
        Target::Node(id) | Target::Send { worker: id, .. } => wiring.nodes[id].name,
        Target::End => "END",
    };
    let targets = |exits: &Exits| -> Vec<_> {
        let arms = exits.arms.iter().flat_map(|arm| {
            if arm.targets.is_empty() {
                &[Target::End]
            } else {
                arm.targets
            }
        });
        let mut distinct = Vec::new();
        for target in arms {
            if !distinct.contains(&target) {
                distinct.push(target);
            }
        }
        exits.fixed.iter().chain(distinct).map(name).collect()
    };
    let mut edges: Vec<_> = targets(&wiring.start)
        .into_iter()
        .map(|to| ("START", to))
        .collect();
    for node in wiring.nodes {
        let handler = node.on_error.map(|id| wiring.nodes[id].name);
        edges.extend(
            targets(&node.exits)
                .into_iter()
                .chain(handler)
                .map(|to| (node.name, to)),
        );
    }
    for join in wiring.joins {
        edges.extend(
            join.sources
                .iter()
                .map(|&id| (wiring.nodes[id].name, "join")),
        );
        edges.extend(join.targets.iter().map(|target| ("join", name(target))));
    }
    edges.sort();
    edges
}

struct Area {
    name: String,
    corner: Point,
    size: Point,
}

impl Area {
    /// Whether the point is inside by `depth` pixels from the top and bottom, or outside by as many if negative.
    fn holds(&self, (x, y): Point, depth: i32) -> bool {
        (0..=self.size.0).contains(&(x - self.corner.0))
            && (depth..=self.size.1 - depth).contains(&(y - self.corner.1))
    }
}

/// Each node's box, and each edge as its ends and corners.
fn read_svg(svg: &str) -> (Vec<Area>, Vec<Vec<Point>>) {
    let document = roxmltree::Document::parse(svg).unwrap();
    let (mut boxes, mut lines) = (Vec::new(), Vec::new());
    for element in document.descendants() {
        let number = |name| element.attribute(name).unwrap().parse().unwrap();
        if element.has_tag_name("rect")
            && element
                .attribute("stroke")
                .is_some_and(|stroke| stroke != "none")
        {
            let caption = element.next_sibling_element().unwrap().text().unwrap();
            let name = caption.trim_end_matches(" (deferred)").to_owned();
            boxes.push(Area {
                name,
                corner: (number("x"), number("y")),
                size: (number("width"), number("height")),
            });
        } else if element.attribute("fill") == Some("none") {
            let numbers = element
                .attribute("d")
                .unwrap()
                .split(['M', 'L', 'Q', ' '])
                .skip(1);
            let numbers: Vec<i32> = numbers.map(|number| number.parse().unwrap()).collect();
            lines.push(numbers.chunks(2).map(|pair| (pair[0], pair[1])).collect());
        }
    }
    (boxes, lines)
}

/// Each step of one pixel along a line, whichever way it runs.
fn steps(line: &[Point]) -> impl Iterator<Item = (Point, Point)> {
    line.array_windows().flat_map(|&[a, b]| {
        let (from, to) = (a.min(b), a.max(b));
        let (dx, dy) = ((to.0 - from.0).signum(), (to.1 - from.1).signum());
        let point = move |n| (from.0 + n * dx, from.1 + n * dy);
        (0..to.0 - from.0 + to.1 - from.1).map(move |n| (point(n), point(n + 1)))
    })
}
