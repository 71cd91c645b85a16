use std::process::Stdio;
use std::time::Duration;

use graph_runtime::agent::{McpError, McpServer, McpTool};
use graph_runtime::model::{Block, Image, Scripted, call, say};
use graph_runtime::prelude::*;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::{assert_says, use_tool};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/toolkits/mcp_server.py");
const TOKEN: &str = "token-0123456789";

fn python() -> String {
    std::env::var("GRAPH_TEST_PYTHON").expect("set GRAPH_TEST_PYTHON, as .ci/python.sh does")
}

fn on_stdio() -> McpServer {
    McpServer::stdio(python(), [SCRIPT])
}

async fn on_http(mode: &str) -> (McpServer, Child) {
    let mut command = Command::new(python());
    let mut child = command
        .args([SCRIPT, mode, TOKEN])
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let port = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .next_line()
        .await
        .unwrap()
        .unwrap();
    let server = McpServer::http(format!("http://127.0.0.1:{port}/mcp?key=query-0123456789"));
    (
        server.with_header("Authorization", format!("Bearer {TOKEN}")),
        child,
    )
}

struct Toolbox(Vec<McpTool>);

impl Toolbox {
    async fn of(server: &McpServer) -> Self {
        Toolbox(server.connect().await.unwrap().tools().await.unwrap())
    }

    async fn call(&self, name: &str, text: &str) -> Result<Message> {
        use_tool(
            self.0.iter().find(|tool| tool.name() == name).unwrap(),
            json!({"text": text}),
        )
        .await
    }

    async fn text(&self, name: &str, text: &str) -> String {
        self.call(name, text).await.unwrap().text().into()
    }
}

async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait)
        .await
        .expect("it comes to hold");
}

async fn works_in_full(server: McpServer) {
    let tools = Toolbox::of(&server).await;
    assert_eq!(tools.0.len(), 15);
    assert_eq!(tools.0[0].spec().description, "Does echo.");
    assert_eq!(tools.text("echo", "서울\n날씨").await, "서울\n날씨");
    assert_eq!(tools.text("echo", "").await, "(no output)");
    assert_eq!(tools.text("structured", "").await, r#"{"sum":5}"#);
    let left_out = "[Left out: about 3 bytes of image/svg+xml]\n[Resource notes: notes://1]";
    let expected = [
        Block::from("one\ntwo"),
        Image::from_bytes("image/png", "png").into(),
        left_out.into(),
    ];
    assert_eq!(tools.call("mixed", "").await.unwrap().blocks(), expected);
    assert_eq!(
        tools.call("fail", "luck").await.unwrap_err().to_string(),
        "no luck"
    );
    assert_says!(
        tools.call("refuse", "text").await.unwrap_err(),
        "failed: bad text"
    );

    tokio::select! {
        _ = tools.call("hang", "") => panic!("the call never ends"),
        () = eventually(async || tools.text("hanging", "").await == "1") => {}
    }
    eventually(async || tools.text("hanging", "").await == "0").await;

    let error = tools.call("exit", "").await.unwrap_err();
    assert!(
        matches!(
            error.downcast_ref(),
            Some(McpError::Stopped { .. } | McpError::Request { .. })
        ),
        "{error}"
    );
    let error = tools.call("echo", "").await.unwrap_err();
    assert_says!(error, "the MCP server `");
    assert!(!format!("{error:?}").contains("0123456789"), "{error:?}");
}

#[tokio::test]
#[ignore = "needs the MCP SDK: set GRAPH_TEST_PYTHON"]
async fn tools_work_over_stdio() {
    works_in_full(on_stdio()).await;
}

#[tokio::test]
#[ignore = "needs the MCP SDK: set GRAPH_TEST_PYTHON"]
async fn tools_work_over_http() {
    let (server, _process) = on_http("http").await;
    works_in_full(server).await;
}

#[tokio::test]
#[ignore = "needs the MCP SDK: set GRAPH_TEST_PYTHON"]
async fn tools_work_after_the_older_handshake() {
    let (server, _process) = on_http("old-http").await;
    works_in_full(server).await;
}

#[tokio::test]
#[ignore = "needs the MCP SDK: set GRAPH_TEST_PYTHON"]
async fn an_agent_calls_tools_by_names_that_providers_accept() {
    let Toolbox(tools) = Toolbox::of(&on_stdio().with_prefix("my_")).await;
    assert_eq!(
        [tools[12].name(), tools[13].name()],
        ["my_notes_read", "my_3d_view"]
    );
    let calls = tools[10..]
        .iter()
        .fold(call("my_fail", "{}"), |calls, tool| {
            calls.and(call(tool.name(), "{}"))
        });
    let agent = ReAct::new(Agent::new(
        Scripted::new([calls, say("Done")]),
        ToolNode::new(tools).unwrap(),
    ));
    let messages = agent.invoke(AgentState::ask("Go")).await.unwrap().messages;
    assert!(messages[2].is_error());
    let reached: Vec<_> = messages[3..8].iter().map(Message::text).collect();
    assert_eq!(
        reached,
        [
            "notes.read",
            "notes/read",
            "notes_read",
            "3d.view",
            &"long".repeat(20)
        ]
    );
}

#[tokio::test]
#[ignore = "needs the MCP SDK: set GRAPH_TEST_PYTHON"]
async fn a_call_that_times_out_is_cancelled() {
    let tools = Toolbox::of(&on_stdio().with_timeout(Duration::from_secs(3))).await;
    let error = tools.call("hang", "").await.unwrap_err();
    assert!(matches!(
        error.downcast_ref(),
        Some(McpError::Timeout { .. })
    ));
    eventually(async || tools.text("hanging", "").await == "0").await;
}

#[tokio::test]
#[ignore = "needs the MCP SDK: set GRAPH_TEST_PYTHON"]
async fn the_process_gets_only_its_own_variables_and_ends_with_the_last_tool() {
    let mut tools = Toolbox::of(&on_stdio().with_env("NOTES_TOKEN", TOKEN)).await;
    assert_eq!(tools.text("variable", "GRAPH_TEST_PYTHON").await, "unset");
    assert_eq!(tools.text("variable", "NOTES_TOKEN").await, TOKEN);
    assert_eq!(
        tools.text("variable", "PATH").await,
        std::env::var("PATH").unwrap()
    );
    assert_eq!(
        tools.call("fail", TOKEN).await.unwrap_err().to_string(),
        "no [secret]"
    );

    tools.0.retain(|tool| tool.name() == "pid");
    let process = std::path::Path::new("/proc").join(tools.text("pid", "").await);
    assert_eq!(process.exists(), cfg!(target_os = "linux"));
    drop(tools);
    eventually(async || !process.exists()).await;
}

#[tokio::test]
#[ignore = "needs the MCP SDK: set GRAPH_TEST_PYTHON"]
async fn a_failed_connection_says_why_and_shows_no_secret() {
    let (http, _process) = on_http("http").await;
    let program = |code| McpServer::stdio(python(), ["-c", code, TOKEN]);
    for (server, reason) in [
        (
            http.clone()
                .with_header("Authorization", "Bearer wrong-0123456789"),
            "403",
        ),
        (
            http.clone().with_header("X-Key", "0123456789\n"),
            "HTTP does not allow",
        ),
        (http.with_env("KEY", TOKEN), "a URL takes no environment"),
        (McpServer::http(TOKEN), "http or https"),
        (
            McpServer::stdio(format!("{SCRIPT}.missing"), [TOKEN]),
            "could not be started",
        ),
        (program("input()"), "stopped before it answered"),
        (
            program("open(0).read()").with_connect_timeout(Duration::from_millis(300)),
            "did not answer",
        ),
    ] {
        let error = server.connect().await.unwrap_err();
        assert_says!(error, reason);
        assert!(
            !format!("{error} {error:?} {server:?}").contains("0123456789"),
            "{error}"
        );
    }
}
