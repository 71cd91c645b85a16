//! Diagrams in all four formats.

mod escaping;
mod examples;
mod random_graphs;
mod size;
mod wirings;

/// The strings that an SVG shows. Fails unless it is well-formed XML.
fn svg_texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let texts = document
        .descendants()
        .filter(|element| element.has_tag_name("text"));
    texts
        .map(|element| element.text().unwrap_or("").to_owned())
        .collect()
}
