use super::program::{assert_shows, example, run};

#[test]
fn supervisor_hands_work_to_both_agents_in_turn() {
    assert_shows(
        &run(&mut example("supervisor"), "").unwrap(),
        &[
            "[lead] assistant: -> researcher(",
            "researcher] tool (diameter): 142984",
            "researcher] tool (diameter): 12756",
            "[lead] tool (researcher): 142984 km and 12756 km",
            "[lead] assistant: -> analyst(",
            "analyst] tool (divide): 11.21",
            "[lead] assistant: Jupiter is 11.21 times as wide as Earth.",
        ],
    );
}

#[test]
fn supervisor_gets_its_figures_from_the_tools() {
    let output = run(example("supervisor").arg("Compare Mars with Venus"), "").unwrap();
    assert!(
        output.ends_with("Mars is 0.56 times as wide as Venus.\n"),
        "{output}"
    );
}
