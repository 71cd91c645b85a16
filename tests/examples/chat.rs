use super::program::{assert_shows, example, run};
use axum::{Json, Router, http::HeaderMap, routing::post};
use serde_json::{Value, json};
use std::process::Command;
use tempfile::{TempDir, tempdir};

fn chat(folder: &TempDir) -> Command {
    let mut command = example("chat");
    command.arg(folder.path().join("chat.db"));
    command
}

#[test]
fn chat_remembers_across_a_restart_and_ends_with_its_input() {
    let folder = tempdir().unwrap();
    let first = run(
        &mut chat(&folder),
        "/context\nWhat is my name?\n\nMy name is 민수",
    )
    .unwrap();
    assert_shows(
        &first,
        &[
            "Web search is off",
            "0 messages",
            "You have not told me.",
            "Noted.",
        ],
    );
    let second = run(&mut chat(&folder), "What is my name?\n/context\n").unwrap();
    assert_shows(&second, &["You said \"My name is 민수\".", "6 messages"]);
}

#[test]
fn chat_keeps_its_context_small_under_a_running_summary() {
    let folder = tempdir().unwrap();
    let filler =
        |turns| format!("My mood is fine. {}\n/context\n", "la ".repeat(400)).repeat(turns);
    let typed = format!(
        "My name is Ada\n{}My cat is Tom\n{}",
        filler(10),
        filler(10)
    );
    let output = run(&mut chat(&folder), &typed).unwrap();
    assert!(output.matches("[summarize]").count() >= 2, "{output}");
    let sizes = output.lines().filter_map(|line| {
        line.split_once("messages, about ")?
            .1
            .strip_suffix(" tokens")
    });
    let sizes: Vec<usize> = sizes.map(|size| size.parse().unwrap()).collect();
    assert!(
        sizes.len() == 20 && sizes.iter().all(|&size| size < 2_050),
        "{sizes:?}"
    );

    let later = run(
        &mut chat(&folder),
        "/context\nWhat is my name?\nWhat is my cat?\n",
    )
    .unwrap();
    assert!(
        !later.contains("user: My name") && !later.contains("user: My cat"),
        "{later}"
    );
    assert_shows(
        &later,
        &[
            "summary: \"My name is Ada.",
            "You said \"My name is Ada\".",
            "You said \"My cat is Tom\".",
        ],
    );
}

#[test]
fn chat_answers_a_message_that_is_larger_than_its_budget() {
    let typed = format!(
        "My name is Ada. {}\nWhat is my name?\n/context\n",
        "la ".repeat(20_000)
    );
    let output = run(&mut chat(&tempdir().unwrap()), &typed).unwrap();
    assert_shows(
        &output,
        &[
            "Noted.",
            "[summarize]",
            "You said \"My name is Ada\".",
            "2 messages",
        ],
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn chat_searches_when_a_key_is_set() {
    let search = async |headers: HeaderMap, Json(body): Json<Value>| {
        assert_eq!(headers["authorization"], "Bearer test-key");
        Json(
            json!({"results": [{"url": "https://example.com", "content": format!("All about {}", body["query"].as_str().unwrap())}]}),
        )
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/search", post(search))).into_future());

    let folder = tempdir().unwrap();
    let variables = [("TAVILY_API_KEY", "test-key"), ("TAVILY_BASE_URL", &url)];
    let output = run(chat(&folder).envs(variables), "Search green tea\n").unwrap();
    assert_shows(
        &output,
        &[
            "Web search is on",
            "[search]",
            "I found:",
            "All about green tea",
        ],
    );
}

#[cfg(unix)]
mod ctrl_c {
    use super::*;
    use std::io::{Read, Write};
    use std::process::{Child, Stdio};

    struct Session(Child);

    impl Session {
        fn start(folder: &TempDir) -> Self {
            let mut session = Session(
                chat(folder)
                    .stdin(Stdio::piped())
                    .stdout(Stdio::piped())
                    .spawn()
                    .unwrap(),
            );
            session.read_until("\n> ");
            session
        }

        fn read_until(&mut self, end: &str) -> String {
            let mut read = Vec::new();
            let mut byte = [0];
            while !read.ends_with(end.as_bytes()) {
                let count = self.0.stdout.as_mut().unwrap().read(&mut byte).unwrap();
                assert_eq!(
                    count,
                    1,
                    "it ended without {end:?}: {}",
                    String::from_utf8_lossy(&read)
                );
                read.push(byte[0]);
            }
            String::from_utf8(read).unwrap()
        }

        fn enter(&mut self, line: &str, until: &str) -> String {
            writeln!(self.0.stdin.as_mut().unwrap(), "{line}").unwrap();
            self.read_until(until)
        }

        fn press_ctrl_c(&self) {
            let kill = format!("kill -INT {}", self.0.id());
            assert!(
                Command::new("sh")
                    .args(["-c", &kill])
                    .status()
                    .unwrap()
                    .success()
            );
        }
    }

    #[test]
    fn chat_stops_a_reply_loses_nothing_and_leaves_from_the_prompt() {
        let folder = tempdir().unwrap();
        let mut session = Session::start(&folder);
        session.enter("My name is Ada", "\n> ");
        let mut transcript = "user: My name is Ada\nassistant: Noted.\n".to_owned();
        for _ in 0..2 {
            let mut shown = session.enter("Count to 3000", "1 2 3 ");
            session.press_ctrl_c();
            shown += &session.read_until("\n> ");
            let shown = shown.split_once("[stopped]").expect(&shown).0.trim();
            assert!(!shown.ends_with("3000"));
            transcript += &format!("user: Count to 3000\nassistant: {shown}\n");
        }
        assert_shows(
            &session.enter("What is my name?", "\n> "),
            &["You said \"My name is Ada\"."],
        );

        // `wait` would close its input, which also ends it.
        let _input = session.0.stdin.take();
        session.press_ctrl_c();
        assert!(session.0.wait().unwrap().success());
        assert_shows(
            &run(&mut chat(&folder), "/context\n").unwrap(),
            &[&transcript, "8 messages"],
        );
    }
}
