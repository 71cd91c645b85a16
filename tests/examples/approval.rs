use super::program::{assert_shows, example, run};

/// Starts the program once for each input, on one database.
fn sessions<const N: usize>(inputs: [&str; N]) -> [String; N] {
    let folder = tempfile::tempdir().unwrap();
    inputs.map(|typed| {
        run(
            example("approval").arg(folder.path().join("approval.db")),
            typed,
        )
        .unwrap()
    })
}

#[test]
fn approval_accepts_edits_and_rejects_calls_one_by_one() {
    let [output] = sessions([
        "add 2 and 3; multiply 4 by 5; divide 8 by 2\nyes\nedit six 7\nedit 6 7\nno too easy\n",
    ]);
    assert_shows(
        &output,
        &[
            "Run add with",
            "Run multiply with",
            "not one of the choices",
            "Run divide with",
            "tool (add): 5\n",
            "tool (multiply):",
            "42\n",
            "tool (divide) failed:",
            "it did not run: too easy",
            "assistant: The tools said: 5;",
        ],
    );
}

#[test]
fn approval_edits_the_state_during_a_pause() {
    let [output] = sessions(["divide 22 by 7\nround 2\nyes\n/state\n"]);
    assert_shows(
        &output,
        &[
            "Run divide",
            "2 decimals",
            "Run divide",
            "tool (divide): 3.14\n",
            "decimals: 2",
        ],
    );
}

#[test]
fn approval_pauses_only_on_a_message_over_the_limit() {
    let [fits, long] = sessions([
        &format!("{}\n", "가".repeat(200)),
        &format!(
            "add 1 and 1 {}\n{}\nadd 2 and 2\nyes\n",
            "x".repeat(189),
            "y".repeat(300)
        ),
    ]);
    assert!(
        fits.contains("assistant:") && !fits.contains("the limit is"),
        "{fits}"
    );
    assert_shows(
        &long,
        &[
            "has 201 characters",
            "has 300 characters",
            "tool (add): 4\n",
        ],
    );
}

#[test]
fn approval_writes_the_name_and_date_that_the_person_verified() {
    let [confirmed, corrected, denied] = sessions([
        "record Ada, 1815-12-10\nyes\n/state\n",
        "record Alan, 1912-01-01\nedit Alan Turing, 1912-06-23\n/state\n",
        "record Bob, 2000-01-01\nno, wrong\nno\n/state\n",
    ]);
    assert_shows(
        &confirmed,
        &[
            "Is it \"Ada\", born \"1815-12-10\"?",
            "name: \"Ada\", birthday: \"1815-12-10\"",
        ],
    );
    assert_shows(
        &denied,
        &[
            "not one of the choices",
            "nothing was recorded",
            "name: \"Alan Turing\"",
        ],
    );
    assert_shows(
        &corrected,
        &[
            "Recorded Alan Turing",
            "name: \"Alan Turing\", birthday: \"1912-06-23\"",
        ],
    );
}

#[test]
fn approval_exits_while_paused_and_goes_on_in_a_new_process() {
    let [first, second, third] =
        sessions(["add 1 and 2; divide 2 by 3\nyes\n", "round 3\n", "yes\n"]);
    assert_shows(&first, &["Run add", "Run divide", "Paused."]);
    assert_shows(&second, &["Run divide", "3 decimals", "Paused."]);
    assert!(
        !second.contains("Run add") && !second.contains("tool ("),
        "{second}"
    );
    assert_shows(
        &third,
        &["Run divide", "assistant: The tools said: 3; 0.667\n"],
    );
}
