use super::program::{assert_shows, example, run};

#[test]
fn time_travel_replays_one_step_forks_and_keeps_every_branch() {
    let output = run(example("time_travel").args(["tea", "rain"]), "").unwrap();
    let [_, first, replay, fork, history] = output.split("# ").collect::<Vec<_>>()[..] else {
        panic!("{output}")
    };
    assert_shows(
        first,
        &[
            "name wrote \"The secret of tea\"",
            "write wrote \"The secret of tea was",
        ],
    );
    assert_shows(
        replay,
        &["snapshot 2", "write wrote \"The secret of tea was"],
    );
    assert!(!replay.contains("name wrote"), "{replay}");
    assert_shows(
        fork,
        &[
            "snapshot 1",
            "name wrote \"The secret of rain\"",
            "write wrote \"The secret of rain was",
        ],
    );

    let rows = history.lines().skip(2).take_while(|row| !row.is_empty());
    let rows: Vec<String> = rows
        .map(|row| row.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    let forked = ["8 7 Step rain", "7 6 Step write rain", "6 1 Edit name rain"];
    let replayed = ["5 4 Step tea", "4 2 Fork write tea"];
    let original = ["3 2 Step tea", "2 1 Step write tea", "1 - Input name tea"];
    assert_eq!(rows, [&forked[..], &replayed, &original].concat());
    assert_shows(
        history,
        &[
            "now: \"The secret of rain was",
            "first run:  \"The secret of tea was",
        ],
    );
}
