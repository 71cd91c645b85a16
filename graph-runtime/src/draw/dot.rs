//! Graphviz's DOT language.

use std::fmt::{self, Display, Formatter};

use super::picture::{END, Edge, Kind, Picture, Role, START};
use super::theme::{self, Colours};

pub(super) struct Dot<'a>(pub(super) &'a Picture);

impl Display for Dot<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let font = format!(r#"fontname="Helvetica", fontcolor="{}""#, theme::INK);
        writeln!(f, "digraph {} {{", quoted(&self.0.name))?;
        writeln!(f, "    graph [compound=true, labeljust=l, {font}];")?;
        writeln!(
            f,
            r#"    node [shape=box, style="rounded,filled", {font}];"#
        )?;
        writeln!(
            f,
            r#"    edge [color="{}", fontsize=12, {font}];"#,
            theme::edge(Role::Plain)
        )?;
        body(f, self.0, "n", 1)?;
        writeln!(f, "}}")
    }
}

/// Ids are numbers after `prefix`, so that a child used twice is drawn twice.
fn body(f: &mut Formatter<'_>, picture: &Picture, prefix: &str, depth: usize) -> fmt::Result {
    let indent = "    ".repeat(depth);
    for (id, node) in picture.nodes.iter().enumerate() {
        let Colours { fill, border } = theme::node(node.kind);
        let common = format!(r#"label={}, color="{border}""#, quoted(&node.caption));
        if let Some(inside) = &node.inside {
            writeln!(f, "{indent}subgraph cluster_{prefix}{id} {{")?;
            writeln!(
                f,
                r#"{indent}    graph [{common}, style="rounded,filled", fillcolor="{}"];"#,
                theme::FRAME
            )?;
            body(f, inside, &format!("{prefix}{id}_"), depth + 1)?;
            writeln!(f, "{indent}}}")?;
            continue;
        }
        let shape = match node.kind {
            Kind::Terminal => ", shape=oval, height=0.3, fontsize=11",
            Kind::Join => ", shape=hexagon, style=filled, height=0.3, fontsize=11",
            Kind::Task | Kind::Deferred => "",
            Kind::Subgraph => ", peripheries=2",
        };
        writeln!(
            f,
            r#"{indent}{prefix}{id} [{common}, fillcolor="{fill}"{shape}];"#
        )?;
    }
    picture
        .edges
        .iter()
        .try_for_each(|edge| writeln!(f, "{indent}{};", statement(edge, picture, prefix)))
}

fn statement(edge: &Edge, picture: &Picture, prefix: &str) -> String {
    let mut attributes = Vec::new();
    if !edge.label.is_empty() {
        // Graphviz sets a label hard against its edge and the next label.
        attributes.push(format!("label={}", quoted(&format!(" {} ", edge.label))));
    }
    if edge.stroke.dashed {
        attributes.push("style=dashed".to_owned());
    }
    if edge.stroke.role != Role::Plain {
        attributes.push(format!(
            r#"color="{}", penwidth=2"#,
            theme::edge(edge.stroke.role)
        ));
    }
    if picture.nodes[edge.to].inside.is_some() {
        // A loop must not pull the box's END above its START; any other edge needs room above the box.
        attributes.push(
            if edge.from == edge.to {
                "constraint=false"
            } else {
                "minlen=2"
            }
            .to_owned(),
        );
    }
    // An edge cannot end at a cluster, only at a node in it, and is then cut off at the border.
    let mut end = |id: usize, terminal: usize, cut: &str| {
        if picture.nodes[id].inside.is_none() {
            return format!("{prefix}{id}");
        }
        if edge.from != edge.to {
            attributes.push(format!("{cut}=cluster_{prefix}{id}"));
        }
        format!("{prefix}{id}_{terminal}")
    };
    let ends = format!(
        "{} -> {}",
        end(edge.from, END, "ltail"),
        end(edge.to, START, "lhead")
    );
    if attributes.is_empty() {
        ends
    } else {
        format!("{ends} [{}]", attributes.join(", "))
    }
}

/// Graphviz expands both backslash escapes and HTML entities in a label.
fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
    )
}
