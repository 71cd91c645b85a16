use super::program::{assert_shows, example, run};

fn on_file(content: impl AsRef<[u8]>) -> Result<String, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    run(example("logs").arg(file.path()), "")
}

#[test]
fn logs_draws_the_graph_shows_progress_and_reports_on_the_sample() {
    let printed = example("logs").output().unwrap();
    let [output, progress] =
        [printed.stdout, printed.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_shows(&output, &["START", "clean", "END"]);
    assert_shows(
        &progress,
        &["done: clean", "done: failures/explain", "done: report"],
    );
    let report = "Logs: 10 read, 2 empty or repeated, 8 kept\nFailures: 4 of 7 graded answers\n  2 x wrong\n  \
                  1 x no feedback\n  1 x off topic\nTopics: thread (4), checkpoint (2), reducer (2)\nMean grade: 0.46\n";
    assert!(output.ends_with(report), "{output}");
}

#[test]
fn logs_reads_a_file_as_windows_saves_it() {
    let text = "\u{feff}{\"question\": \"서울 날씨\", \"answer\": \"?\", \"grade\": 0.25, \"id\": 7}\r\n\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [text.as_bytes(), &utf16] {
        assert_shows(
            &on_file(content).unwrap(),
            &["1 kept", "1 of 1 graded", "날씨 (1)", "Mean grade: 0.25"],
        );
    }
    assert_shows(
        &on_file(r#"{"question": null, "answer": null}"#).unwrap(),
        &["1 empty or repeated"],
    );
    assert_shows(&on_file("").unwrap(), &["0 read", "0 of 0 graded"]);
}

#[test]
fn logs_names_what_is_wrong_with_a_file() {
    let good = r#"{"question": "q", "answer": "a"}"#;
    assert_shows(
        &on_file(format!("{good}\n{{\"question\": \"q\"}}")).unwrap_err(),
        &["`answer`", "line 2"],
    );
    assert_shows(
        &on_file(good.replace('}', r#", "grade": 4}"#)).unwrap_err(),
        &["log 1 is not between 0 and 1"],
    );
    assert_shows(
        &on_file(format!("[{good}]")).unwrap_err(),
        &["each line must be one JSON object"],
    );
    assert_shows(
        &on_file(b"{\"question\": \"caf\xe9\"}").unwrap_err(),
        &["save it as UTF-8"],
    );
    assert_shows(
        &run(example("logs").arg("no-such-file"), "").unwrap_err(),
        &["cannot read no-such-file"],
    );
}
