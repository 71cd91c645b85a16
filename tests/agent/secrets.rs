//! A key in a URL reaches no error's text.

use std::error::Error as StdError;

use graph_runtime::model::{ModelError, Scripted, fail};
use graph_runtime::prelude::*;

#[test]
fn credentials_and_values_are_blanked_and_the_rest_stays() {
    let cases = [
        (
            "url (https://a.io/v1?api_key=K&q=tea): refused",
            "url (https://a.io/v1?api_key=#&q=#): refused",
        ),
        (
            "postgres://ada:K@db:5432/shop is down.",
            "postgres://#@db:5432/shop is down.",
        ),
        ("redis://:K/x?y@z@db/0", "redis://#@db/0"),
        ("https://K@a.io/x?to=a@b.io", "https://#@a.io/x?to=#"),
        ("a://u:K@x,b://u:K@y", "a://#@x,b://#@y"),
        (
            "see 'wss://a.io/?K', or http://a.io/?Sw==",
            "see 'wss://a.io/?#', or http://a.io/?#",
        ),
        (
            r#"{"url":"https:\/\/u:K@a.io\/?key=K","status":500}"#,
            r#"{"url":"https:\/\/#@a.io\/?key=#","status":500}"#,
        ),
        (
            "with url: /search?key=K (refused)",
            "with url: /search?key=# (refused)",
        ),
        (
            "GET http://a.io/?q=green tea&key=K failed",
            "GET http://a.io/?q=# tea&key=# failed",
        ),
        ("sqlserver://db;password=K", "sqlserver://db;password=#"),
    ];
    for (text, wanted) in cases {
        let wanted = wanted.replace('#', "[secret]");
        assert_eq!(Error::msg(text).to_string(), wanted);
        assert_eq!(Error::msg(&wanted).to_string(), wanted);
    }
    assert_eq!(
        Error::msg("app://cb#token=K").to_string(),
        "app://cb#token=[secret]"
    );
    for harmless in [
        "Is it http://[::1]:80/@ada? Mail ada@a.io!",
        "WHERE a=? AND b=?,c=1",
        "(?=x) 서울?",
    ] {
        assert_eq!(Error::msg(harmless).to_string(), harmless);
    }
}

#[test]
fn no_surrounding_text_lets_a_key_through() {
    let pieces = [
        "://", "?", "&", "=", "@", ":", "/", "#", "\"", " ", "(", ")", "é", "\\", "a", "[", ";",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = || {
        (0..random.usize(..8))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect::<String>()
    };
    for _ in 0..5000 {
        let text = format!(
            "{}https://ada:hunter2@a.io/x?key=hunter2{}",
            noise(),
            noise()
        );
        assert!(!Error::msg(&text).to_string().contains("hunter2"), "{text}");
    }
    // These would never end if a piece were looked at once for each other piece.
    for piece in pieces.into_iter().chain(["a://", "?a", "a://:@"]) {
        assert!(Error::msg(piece.repeat(100_000)).to_string().len() >= 100_000);
    }
}

#[test]
fn an_error_converts_into_either_box_and_back() {
    fn sendable() -> Result<(), Box<dyn StdError + Send + Sync>> {
        Err(Error::fatal(std::io::Error::other("http://a.io/?key=K")))?
    }
    fn plain() -> Result<(), Box<dyn StdError>> {
        Err(Error::msg("no"))?
    }
    assert_eq!(plain().unwrap_err().to_string(), "no");
    assert_eq!(
        sendable().unwrap_err().to_string(),
        "http://a.io/?key=[secret]"
    );
    let back = Error::from(sendable().unwrap_err());
    assert!(back.is_fatal() && back.is::<std::io::Error>());
}

#[tokio::test]
async fn the_errors_of_ones_own_model_are_blanked() {
    let url = "http://a.io/?key=hunter2";
    for error in [
        ModelError::Other(url.into()),
        ModelError::rejected(400, url),
    ] {
        let error = Model::new(Scripted::new([fail(error)]))
            .invoke("Hi")
            .await
            .unwrap_err();
        let text = format!("{error} {error:?}");
        assert!(
            text.contains("a.io/?key=") && !text.contains("hunter2"),
            "{text}"
        );
    }
}

#[cfg(feature = "providers")]
mod requests {
    use anyhow::Context as _;
    use graph_runtime::prelude::*;

    use crate::support::{asking, node, run, runner};

    /// The error of a request to a server that hangs up.
    async fn failed_request() -> reqwest::Error {
        let server = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!(
            "http://{}/search?api_key=hunter2",
            server.local_addr().unwrap()
        );
        tokio::spawn(async move { drop(server.accept().await) });
        reqwest::Client::builder()
            .no_proxy()
            .build()
            .unwrap()
            .get(url)
            .send()
            .await
            .unwrap_err()
    }

    #[tool]
    async fn search(how: &str) -> Result<String> {
        let error = failed_request().await;
        match how {
            "plain" => Err(error.into()),
            "nested" => Ok(Err(error).context("cannot search")?),
            "parts" => Err(format!("{:?}", error.url()).into()),
            "panic" => panic!("{error:?}"),
            _ => Err(Error::fatal(error)),
        }
    }

    #[tokio::test]
    async fn the_model_is_not_told_the_key() {
        let calls =
            ["plain", "nested", "parts", "panic"].map(|how| ("search", json!({"how": how})));
        for result in run(node(tools![search]), calls).await {
            assert!(
                result.contains("/search") && !result.contains("hunter2"),
                "{result}"
            );
        }
    }

    #[tokio::test]
    async fn the_caller_finds_the_key_in_no_source_but_can_still_downcast() {
        let input = asking([("search", json!({"how": "fatal"}))]);
        let error = runner(node(tools![search]))
            .0
            .invoke(input)
            .await
            .unwrap_err();
        assert!(Error::from(error.clone()).is::<reqwest::Error>());
        let error = anyhow::Error::from(error);
        assert!(error.chain().count() > 2);
        for text in error
            .chain()
            .map(|cause| format!("{cause} {cause:?}"))
            .chain([format!("{error:?}")])
        {
            assert!(!text.contains("hunter2"), "{text}");
        }
    }
}
