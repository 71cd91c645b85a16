//! A disk that fills up, for one test.

/// True in a child process whose files may not pass a megabyte or two. Anywhere else it runs `test` in such a
/// child, checks that it passed, and is false.
pub fn is_nearly_full(test: &str) -> bool {
    const LIMITED: &str = "GRAPH_TEST_FILE_SIZE_IS_LIMITED";
    if std::env::var_os(LIMITED).is_some() {
        return true;
    }
    let child = std::process::Command::new("sh")
        .args(["-c", r#"trap "" XFSZ; ulimit -f 2048; exec "$0" "$1""#])
        .arg(std::env::current_exe().unwrap())
        .arg(test)
        .env(LIMITED, "1")
        .output()
        .unwrap();
    let output = String::from_utf8_lossy(&child.stdout);
    assert!(output.contains("1 passed"), "{output}");
    false
}
