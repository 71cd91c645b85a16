use super::{case, source};
use crate::scratch::{SERDE, Scratch};

#[test]
fn every_race_is_refused_with_both_nodes_named() {
    let cases = case::load();
    let races: Vec<_> = cases
        .iter()
        .filter_map(|case| Some((case, case.race.as_ref()?)))
        .collect();
    let project = Scratch::new("conformance-races");
    project.package(".", "conformance-races", SERDE);
    let mut root = source::shared("state");
    for (number, (case, pair)) in races.iter().enumerate() {
        let writes =
            |node: &case::Node| Vec::from_iter(pair.contains(&node.name).then(|| "a".into()));
        project.write(
            &format!("src/case{number}.rs"),
            source::module(case, writes),
        );
        root += &format!("mod case{number};\n");
    }
    project.write("src/lib.rs", root);

    let output = project
        .cargo("check")
        .arg("--message-format=short")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stderr);
    let errors: Vec<&str> = printed
        .lines()
        .filter(|line| line.contains(": error"))
        .collect();
    for (number, (case, pair)) in races.iter().enumerate() {
        let own: Vec<_> = errors
            .iter()
            .filter(|error| error.contains(&format!("case{number}.rs:")))
            .collect();
        let [error] = own[..] else {
            panic!("{} should give one error:\n{printed}", case.name)
        };
        let names_both = pair.iter().all(|node| error.contains(&format!("`{node}`")));
        assert!(
            error.contains("race on key `a`") && names_both,
            "{}, {pair:?}: {error}",
            case.name
        );
    }
    assert_eq!(
        (errors.len(), output.status.success()),
        (races.len(), races.is_empty()),
        "{printed}"
    );
    println!("\nraces refused: {}", races.len());
}
