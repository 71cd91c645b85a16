use graph_runtime::model::ModelError;
use graph_runtime::store::Embedder;
use serde_json::{Value, json};

use super::mock::{Mock, Step};

/// Rows in reverse order, each holding the number of its text.
fn vectors(first: usize, count: usize) -> Step {
    let rows = (0..count)
        .rev()
        .map(|index| json!({"index": index, "embedding": [first + index]}));
    Step::json(200, json!({"data": Value::from_iter(rows)}))
}

#[tokio::test]
async fn batches_are_retried_and_keep_their_order() {
    let busy = Step::json(503, "").with_header("retry-after", "0");
    let mock = Mock::start([vectors(0, 10), busy, vectors(10, 3)]).await;
    let embeddings = mock.endpoint("dashscope:embed").embeddings().unwrap();
    let texts: Vec<_> = (0..13).map(|number| number.to_string()).collect();
    assert_eq!(
        embeddings.embed(&texts).await.unwrap().concat(),
        (0..13u8).map(f32::from).collect::<Vec<_>>()
    );
    assert_eq!(mock.last().body["input"], json!(["10", "11", "12"]));
    assert!(embeddings.embed(&[]).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_missing_vector_is_an_error() {
    let mock = Mock::start([vectors(0, 1)]).await;
    let error = mock
        .endpoint("openai:embed")
        .embeddings()
        .unwrap()
        .embed(&["a".into(), "b".into()])
        .await
        .unwrap_err();
    assert!(matches!(
        error.downcast_ref(),
        Some(ModelError::Malformed(_))
    ));
    assert_eq!(
        mock.endpoint("anthropic:any")
            .embeddings()
            .unwrap_err()
            .to_string(),
        "`anthropic` has no embeddings API"
    );
}
