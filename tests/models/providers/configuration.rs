use graph_runtime::model::*;

use super::mock::{Answer, KEY, Mock};

/// Runs the calling test again in a process with only these variables. True in that process.
fn is_in_environment(test: &str, variables: &[(&str, &str)]) -> bool {
    if std::env::var_os("GRAPH_TEST_CHILD").is_some() {
        return true;
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", &format!("providers::configuration::{test}")]);
    let output = child
        .env_clear()
        .env("GRAPH_TEST_CHILD", "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("1 passed"), "{report}");
    false
}

#[test]
fn a_missing_key_names_its_variable() {
    if is_in_environment("a_missing_key_names_its_variable", &[("HF_TOKEN", " ")]) {
        let variables = [
            ("openai", "OPENAI_API_KEY"),
            ("openai-chat", "OPENAI_API_KEY"),
            ("anthropic", "ANTHROPIC_API_KEY"),
            ("huggingface", "HF_TOKEN"),
            ("dashscope", "DASHSCOPE_API_KEY"),
            ("gemini", "GEMINI_API_KEY"),
        ];
        for (provider, variable) in variables {
            let error = Model::from_name(&format!("{provider}:any")).unwrap_err();
            assert_eq!(error.to_string(), format!("no API key: set {variable}"));
        }
        assert!(Model::from_name("ollama:any").is_ok() && Model::from_env().unwrap().is_none());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_environment_picks_the_model_its_address_and_its_key() {
    let mock = Mock::start(vec![Answer::text("ok"); 2]).await;
    let variables = [
        ("GRAPH_MODEL", "compatible:from-env"),
        ("GRAPH_MODEL_URL", &mock.url),
        ("GRAPH_MODEL_KEY", KEY),
        ("ANTHROPIC_BASE_URL", mock.url.trim_end_matches("/v1")),
        ("ANTHROPIC_API_KEY", KEY),
    ];
    if is_in_environment(
        "the_environment_picks_the_model_its_address_and_its_key",
        &variables,
    ) {
        Model::from_env()
            .unwrap()
            .unwrap()
            .invoke("Go")
            .await
            .unwrap();
        Model::from_name("anthropic:by-name")
            .unwrap()
            .invoke("Go")
            .await
            .unwrap();
    } else {
        assert_eq!(
            mock.seen()
                .iter()
                .map(|seen| seen.body["model"].clone())
                .collect::<Vec<_>>(),
            ["from-env", "by-name"]
        );
    }
}

#[test]
fn a_bad_name_or_address_says_what_is_wanted() {
    for name in ["gpt", "openai:", "opnai:gpt", ""] {
        assert!(
            Model::from_name(name)
                .unwrap_err()
                .to_string()
                .contains("PROVIDER is one of openai, ")
        );
    }
    let compatible = Endpoint::new("compatible:any");
    for endpoint in [
        compatible.clone(),
        compatible.with_base_url("localhost:8000"),
    ] {
        assert!(
            endpoint
                .model()
                .unwrap_err()
                .to_string()
                .contains("needs an http or https base URL")
        );
    }
}

#[tokio::test]
async fn a_base_url_keeps_its_query() {
    let mock = Mock::start([Answer::text("ok")]).await;
    let endpoint = mock
        .endpoint("openai:gpt")
        .with_base_url(format!("{}/?api-version=1", mock.url));
    endpoint.model().unwrap().invoke("Go").await.unwrap();
    assert_eq!(mock.last().uri, "/v1/responses?api-version=1");
}
