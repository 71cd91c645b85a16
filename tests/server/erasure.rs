//! What a server has finished with is gone from its SQLite files.

use crate::graphs::{job, start, with};
use crate::site::Database;
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_config_goes_when_its_run_ends_and_text_with_its_thread() {
    let folder = Arc::new(tempfile::tempdir().unwrap());
    let (site, _) = start(&Database::Sqlite(folder.clone())).await;
    let holds = |text: &str| {
        let mut files = folder
            .path()
            .read_dir()
            .unwrap()
            .map(|file| std::fs::read(file.unwrap().path()).unwrap());
        files.any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    };
    let config = json!({"config": {"configurable": {"api_key": "sk-in-a-config"}}});
    site.post(
        "/threads/t/runs/wait",
        with(job("confidential ask"), config),
    )
    .await;
    let erased = async {
        while holds("sk-in-a-config") {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), erased)
        .await
        .unwrap();

    assert!(holds("confidential"));
    site.ok("DELETE /threads/t", json!(null)).await;
    assert!(!holds("confidential"));
}
