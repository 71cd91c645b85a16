//! Mermaid flowcharts.

use std::fmt::{self, Display, Formatter, Write};

use super::picture::{END, Edge, Kind, Picture, Role, START};
use super::theme;

pub(super) struct Mermaid<'a>(pub(super) &'a Picture);

impl Display for Mermaid<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "flowchart TD")?;
        let mut links = Vec::new();
        body(f, self.0, "n", 1, &mut links)?;
        for role in [Role::Send, Role::Error] {
            let numbers: Vec<_> = (0..links.len())
                .filter(|&n| links[n] == role)
                .map(|n| n.to_string())
                .collect();
            if !numbers.is_empty() {
                writeln!(
                    f,
                    "    linkStyle {} stroke:{},stroke-width:2px",
                    numbers.join(","),
                    theme::edge(role)
                )?;
            }
        }
        Ok(())
    }
}

/// Ids are numbers after `prefix`, since names such as `end` are Mermaid's keywords. Edges are styled by
/// their position in the whole chart, so `links` lists those written so far.
fn body(
    f: &mut Formatter<'_>,
    picture: &Picture,
    prefix: &str,
    depth: usize,
    links: &mut Vec<Role>,
) -> fmt::Result {
    let indent = "    ".repeat(depth);
    for (id, node) in picture.nodes.iter().enumerate() {
        let caption = Quoted(&node.caption);
        if let Some(inside) = &node.inside {
            writeln!(
                f,
                "{indent}subgraph {prefix}{id} [{caption}]\n{indent}    direction TB"
            )?;
            body(f, inside, &format!("{prefix}{id}_"), depth + 1, links)?;
            writeln!(f, "{indent}end")?;
            continue;
        }
        let (open, close) = match node.kind {
            Kind::Terminal => ("([", "])"),
            Kind::Join => ("{{", "}}"),
            Kind::Task | Kind::Deferred => ("(", ")"),
            Kind::Subgraph => ("[[", "]]"),
        };
        writeln!(f, "{indent}{prefix}{id}{open}{caption}{close}")?;
    }
    for Edge {
        from,
        to,
        label,
        stroke,
    } in &picture.edges
    {
        let arrow = if stroke.dashed { "-.->" } else { "-->" };
        let label = if label.is_empty() {
            String::new()
        } else {
            format!("|{}|", Quoted(label))
        };
        if from == to && picture.nodes[*from].inside.is_some() {
            // Mermaid cannot route an edge from a box to itself.
            writeln!(
                f,
                "{indent}{prefix}{from}_{END} {arrow}{label} {prefix}{to}_{START}"
            )?;
        } else {
            writeln!(f, "{indent}{prefix}{from} {arrow}{label} {prefix}{to}")?;
        }
        links.push(stroke.role);
    }
    Ok(())
}

/// Text in quotes. Mermaid still looks in there for HTML, Markdown, maths and icons, so nearly all
/// punctuation is written as a character code.
struct Quoted<'a>(&'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for (at, c) in self.0.char_indices() {
            let before = &self.0[..at];
            let after = &self.0[at + c.len_utf8()..];
            let plain = match c {
                // Between letters it is not emphasis.
                '_' => {
                    before.ends_with(char::is_alphanumeric)
                        && after.starts_with(char::is_alphanumeric)
                }
                // A line that holds `direction TB` anywhere is taken for that statement.
                ' ' => !before.ends_with("direction"),
                // `1)` starts a list.
                ')' => !self.0.starts_with(char::is_numeric),
                '(' | ',' => true,
                _ => c.is_alphanumeric(),
            };
            if plain {
                f.write_char(c)?
            } else {
                write!(f, "#{};", u32::from(c))?
            }
        }
        f.write_char('"')
    }
}
