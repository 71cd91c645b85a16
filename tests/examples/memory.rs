use super::program::{assert_shows, example, run};

#[test]
fn memory_recalls_a_user_in_a_new_thread_and_shows_nobody_else() {
    let folder = tempfile::tempdir().unwrap();
    let chat = |user, typed| run(example("memory").arg(user).current_dir(&folder), typed).unwrap();

    let first = chat(
        "ada",
        "My name is Ada. I live in London. I like tea.\n\nI live in 서울. I like chess. I like tea.\n",
    );
    assert_shows(
        &first,
        &[
            "(remembered: Likes tea)",
            "London",
            "(remembered: Likes chess)",
        ],
    );

    let recalled = chat("ada", "Who am I?\n");
    assert_shows(&recalled, &[r#"["Likes tea","Likes chess"]"#]);
    assert!(
        recalled.contains(r#""name":"Ada""#) && recalled.contains(r#""city":"서울""#),
        "{recalled}"
    );

    for other in ["bo", "ad", "ada/", ""] {
        let output = chat(other, "Tell me about ada.\n");
        assert!(
            output.contains(r#""memories":[]"#) && output.contains(r#""name":null"#),
            "{output}"
        );
    }
}
