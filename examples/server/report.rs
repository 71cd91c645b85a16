//! A second graph to look at: it has a subgraph, sends, custom events, a question and a private key.

use graph_runtime::prelude::*;
use std::time::Duration;

#[derive(State, Clone, Default, Serialize, Deserialize)]
pub struct Desk {
    topic: String,
    /// Whether a person must agree before the report goes out.
    review: bool,
    /// How long each node takes.
    delay_ms: u64,
    #[reducer(append)]
    notes: Vec<String>,
    report: String,
}

async fn work(desk: &Desk, cx: &Context, doing: &str) {
    cx.emit(json!({ "doing": doing })).await;
    tokio::time::sleep(Duration::from_millis(desk.delay_ms)).await;
}

async fn plan(desk: &Desk, cx: &Context) -> Result<Update![Desk: replace_notes]> {
    work(desk, cx, "planning").await;
    if desk.topic == "fail" {
        return Err("the archive at 10.0.0.7 refused the connection".into());
    }
    Ok(Desk::update().replace_notes(Vec::new()))
}

fn angles(_: &Desk) -> Vec<String> {
    ["history", "uses", "outlook"].map(String::from).into()
}

async fn research(angle: String, desk: &Desk, cx: &Context) -> Update![Desk: notes] {
    work(desk, cx, &angle).await;
    Desk::update().notes([format!("a note on the {angle} of {}", desk.topic)])
}

async fn draft(desk: &Desk, cx: &Context) -> Update![Desk: report] {
    work(desk, cx, "drafting").await;
    Desk::update().report(format!(
        "A report on {}, from {} notes",
        desk.topic,
        desk.notes.len()
    ))
}

async fn polish(desk: &Desk, cx: &Context) -> Update![Desk: report] {
    work(desk, cx, "polishing").await;
    Desk::update().report(format!("{}.", desk.report))
}

async fn review(desk: &Desk, cx: &Context) -> Result<Update![Desk: report]> {
    let agreed: bool = cx
        .interrupt(json!({ "question": "Publish this?", "report": desk.report }))
        .await?;
    Ok(if agreed {
        Desk::update()
    } else {
        Desk::update().report("Withdrawn.")
    })
}

graph! {
    Writer<Desk> {
        node draft, polish;
        START -> draft -> polish -> END;
    }
}

graph! {
    pub Report<Desk> {
        input: [topic, review, delay_ms];
        output: [report];
        node plan, research, review;
        node write = graph Writer;

        START -> plan;
        plan -> send(angles) -> research;
        research -> write;
        write -> match |desk| desk.review { true => review, false => END };
        review -> END;
    }
}
