use super::program::{assert_shows, example, run};

#[test]
fn map_reduce_writes_a_headline_for_each_subtopic_and_picks_one() {
    let output = run(example("map_reduce").arg("김치"), "").unwrap();
    assert_shows(&output, &["START", "split", "write", "pick", "END"]);
    let [history, cost, future] = ["history", "cost", "future"]
        .map(|side| format!("\"What nobody tells you about the {side} of 김치\""));
    assert!(
        output.ends_with(&format!(
            "\n\n- {history}\n- {cost}\n- {future}\n\nBest: {cost}\n"
        )),
        "{output}"
    );
}
