use super::program::{assert_shows, example, run};

#[test]
fn react_runs_tools_only_in_the_tool_node_and_korean_reaches_them_intact() {
    let output = run(&mut example("react"), "").unwrap();
    let [_, alone, by_hand, ready_made] = output.split("# ").collect::<Vec<_>>()[..] else {
        panic!("{output}")
    };
    assert_shows(
        alone,
        &[r#"assistant: -> weather({"place":"서울 날씨는 어때?"})"#],
    );
    assert!(!alone.contains("(weather runs"), "{alone}");
    assert_shows(
        by_hand,
        &[
            "-> weather(",
            "(weather runs",
            "tool (weather): It is -2 °C in Seoul.",
        ],
    );
    for part in [by_hand, ready_made] {
        assert_shows(
            part,
            &[
                "(weather runs with \"서울 날씨는 어때?\")",
                "assistant: It is -2 °C in Seoul.\n",
                "(coolest_cities runs)",
                "assistant: It is -2 °C in Seoul. It is -1 °C in Incheon.\n",
            ],
        );
    }
}

#[test]
fn react_takes_questions_and_tells_the_model_of_a_failed_call() {
    let output = run(example("react").args(["Is busan warm?", "And Oslo?"]), "").unwrap();
    assert_shows(
        &output,
        &[
            "assistant: It is 4 °C in Busan.",
            "tool (weather) failed:",
            "assistant: ",
            "no reading",
        ],
    );
}
