use crate::nodes::*;
use graph_runtime::{Events, TaskEnd};

on_every_backend!(
    a_stream_ends_in_its_pause_and_goes_on,
    values_are_stored_before_they_are_shown
);

async fn read(
    mut events: Events<Trace, Outcome<Trace>>,
) -> (Vec<String>, Result<Outcome<Trace>, RunError>) {
    let mut seen = Vec::new();
    loop {
        match events.next().await.unwrap().unwrap() {
            Event::Ended {
                task,
                end: TaskEnd::Paused,
                ..
            } => seen.push(format!("{task} paused")),
            Event::Update { task, .. } => seen.push(task.to_string()),
            Event::Values { step, .. } => seen.push(step.to_string()),
            Event::Done(outcome) => return (seen, Ok(outcome)),
            _ => {}
        }
    }
}

async fn a_stream_ends_in_its_pause_and_goes_on(db: Database) {
    let graph = Approval::new(Calls::default());
    let (seen, outcome) = read(db.thread(&graph).await.stream(Trace::update())).await;
    assert_eq!(seen, ["0", "draft", "1", "ask paused"]);
    let thread = db.thread(&graph).await;
    assert_fails!(
        thread.stream(Trace::update()).next().await.unwrap(),
        RunError::QuestionOpen { .. }
    );
    let (seen, outcome) = read(thread.stream_resume(yes(&paused(outcome)))).await;
    assert_eq!(seen, ["ask", "2", "send_it", "3"]);
    assert_eq!(done(outcome).log, ["draft", "ask=yes", "send_it"]);
}

async fn values_are_stored_before_they_are_shown(db: Database) {
    let graph = Line::new(Calls::default());
    let (thread, reader) = (db.thread(&graph).await, db.thread(&graph).await);
    let mut events = thread.stream(Trace::update()).only(Kinds::VALUES);
    let mut steps = 0;
    while let Event::Values { values, .. } = events.next().await.unwrap().unwrap() {
        assert_eq!(reader.state().await.unwrap().values, *values);
        steps += 1;
    }
    assert_eq!(steps, 4);
}
