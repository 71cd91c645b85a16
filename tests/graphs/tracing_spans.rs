use crate::trace::*;
use graph_runtime::prelude::*;
use std::sync::{Arc, Mutex};

#[derive(Clone, Default)]
struct Output(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn what_a_node_logs_is_inside_spans_for_its_run_and_itself() {
    fn log() {
        tracing::info!("inside");
    }
    graph! { Inner<Trace> { node log; START -> log -> END; } }
    graph! { Outer<Trace> {
        node inner = graph Inner, beside = pass;
        START -> [inner, beside] -> END;
    } }
    let output = Output::default();
    let writer = output.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_ansi(false)
        .with_writer(move || writer.clone())
        .finish();
    let _guard = tracing::subscriber::set_default(subscriber);
    // With one subscriber, tracing lets whichever test thread meets a span first decide for all.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    Outer::new().invoke(Trace::update()).await.unwrap();
    let text = String::from_utf8(output.0.lock().unwrap().clone()).unwrap();
    let spans = r#"run{graph="Outer"}:node{node="inner" step=1}:run{graph="Inner"}:node{node="log" step=1}"#;
    assert!(text.contains(spans), "{text}");
}
