use super::program::{assert_shows, example, run};

const QUESTION: &str = "Which sales agent made the most in sales in 2009?";

fn assert_recovers_and_answers(output: &str, answer: &str) {
    let wrong_tool = "there is no tool named `sql_query`";
    assert_shows(
        output,
        &[
            "sql_list_tables",
            "CREATE TABLE",
            wrong_tool,
            "no such column: Amount",
            "agent,sales",
        ],
    );
    assert!(output.ends_with(answer), "{output}");
}

#[test]
fn sql_agent_answers_from_its_sample() {
    let output = run(example("sql_agent").arg(QUESTION), "").unwrap();
    assert_recovers_and_answers(&output, "Mina Han, with 215.75.\n");
}

#[test]
#[ignore = "needs the Chinook database: set GRAPH_TEST_CHINOOK"]
fn sql_agent_finds_chinooks_top_agent_of_2009() {
    let path = std::env::var("GRAPH_TEST_CHINOOK")
        .expect("set GRAPH_TEST_CHINOOK to chinook.sqlite's path");
    let output = run(example("sql_agent").args([&path, QUESTION]), "").unwrap();
    assert_recovers_and_answers(&output, "Steve Johnson, with 164.34.\n");
}

#[test]
fn sql_agent_makes_nothing_up() {
    let empty = tempfile::NamedTempFile::new().unwrap();
    let output = run(example("sql_agent").arg(empty.path()).arg(QUESTION), "").unwrap();
    assert_shows(
        &output,
        &["(no tables)", "no table named `Employee`", "does not say"],
    );
    assert_shows(
        &run(example("sql_agent").arg("Who is oldest?"), "").unwrap(),
        &["Set GRAPH_MODEL"],
    );
}

#[test]
fn sql_agent_names_a_missing_file_and_does_not_create_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("typo.db");
    assert_shows(
        &run(example("sql_agent").arg(&path).arg(QUESTION), "").unwrap_err(),
        &["no file at", "typo.db"],
    );
    assert!(!path.exists());
    assert_shows(&run(&mut example("sql_agent"), "").unwrap_err(), &["usage"]);
}
