//! Names and labels stay text in every format.

use graph_runtime::__private::wiring::Target;
use graph_runtime::Diagram;

use crate::svg_texts;
use crate::wirings::{exits, node, wiring};

/// A diagram that has `text` once as a node's name and once as an arm's label.
fn showing(text: &str) -> Diagram {
    Diagram::new(wiring(
        vec![node(
            text,
            exits(Vec::new(), vec![(text.into(), vec![Target::End])]),
        )],
        Vec::new(),
    ))
}

#[track_caller]
fn check(written: &str, shown: &str, mermaid: &str, dot: &str) {
    let diagram = showing(written);
    assert_eq!(diagram.text().matches(shown).count(), 2, "{diagram}");
    assert_eq!(svg_texts(&diagram.svg()), [shown, "START", "END", shown]);
    assert_eq!(
        diagram.mermaid().matches(&format!("\"{mermaid}\"")).count(),
        2,
        "{}",
        diagram.mermaid()
    );
    for label in [format!("label=\"{dot}\""), format!("label=\" {dot} \"")] {
        assert!(diagram.dot().contains(&label), "{}", diagram.dot());
    }
}

#[test]
fn keywords_and_other_alphabets_are_only_ever_labels() {
    for name in [
        "end",
        "graph",
        "subgraph",
        "class",
        "node",
        "style",
        "größe",
        "审核",
        "two_words",
    ] {
        check(name, name, name, name);
        assert_eq!(showing(name).mermaid().matches(name).count(), 2);
    }
}

#[test]
fn markup_is_escaped() {
    for (text, mermaid, dot) in [
        (
            r#""a" | "b""#,
            "#34;a#34; #124; #34;b#34;",
            r#"\"a\" | \"b\""#,
        ),
        (
            "<b>&lt;]]>",
            "#60;b#62;#38;lt#59;#93;#93;#62;",
            "<b>&amp;lt;]]>",
        ),
        (r"\N\", "#92;N#92;", r"\\N\\"),
        ("`a` #35;", "#96;a#96; #35;35#59;", "`a` #35;"),
        ("__a__ *b*", "#95;#95;a#95;#95; #42;b#42;", "__a__ *b*"),
        (
            "%%{x}%% $$",
            "#37;#37;#123;x#125;#37;#37; #36;#36;",
            "%%{x}%% $$",
        ),
        ("direction LR", "direction#32;LR", "direction LR"),
        ("1) a", "1#41; a", "1) a"),
    ] {
        check(text, text, mermaid, dot);
    }
}

#[test]
fn lines_are_joined_and_control_characters_spelt_out() {
    check(
        "Some(n)\r\n    if big",
        "Some(n) if big",
        "Some(n) if big",
        "Some(n) if big",
    );
    for (c, code) in [
        ('\0', "0"),
        ('\u{1b}', "1b"),
        ('\u{9b}', "9b"),
        ('\u{202e}', "202e"),
        ('\u{ffff}', "ffff"),
    ] {
        let (shown, mermaid) = (format!(r"\u{{{code}}}"), format!("#92;u#123;{code}#125;"));
        check(&c.to_string(), &shown, &mermaid, &format!(r"\{shown}"));
    }
}

#[test]
fn a_box_fits_wide_and_combining_characters() {
    assert!(
        showing("审核e\u{301}")
            .text()
            .contains("╭───────╮\n│ 审核e\u{301} │\n")
    );
}
