//! What every HTTP client of the crate needs: safe settings, and secrets that stay out of errors.

use std::error::Error;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, ClientBuilder, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Anything shorter is a placeholder, and blanking it would only garble error messages.
const SHORTEST_SECRET: usize = 8;
const LONGEST_MESSAGE: usize = 2000;

pub(crate) fn client_builder() -> ClientBuilder {
    // A redirect would carry the request, and any custom header, to an address that nobody chose.
    Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
}

pub(crate) fn parse_url(text: &str) -> Option<Url> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// The error and its causes, without the URL, which may hold a secret.
pub(crate) fn describe(error: reqwest::Error) -> String {
    with_causes(&error.without_url())
}

pub(crate) fn with_causes(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    causes
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}

/// The headers of a JSON request. An empty key sends none.
pub(crate) fn json_headers(key: &str, others: &[(String, String)]) -> Result<HeaderMap, String> {
    let mut headers =
        HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    if !key.is_empty() {
        headers.insert(
            AUTHORIZATION,
            secret_value(&format!("Bearer {key}"), "the API key")?,
        );
    }
    for (name, value) in others {
        let name =
            HeaderName::try_from(name).map_err(|_| "a header's name is not valid in HTTP")?;
        let value = secret_value(value, &format!("the header `{name}`"))?;
        headers.insert(name, value);
    }
    Ok(headers)
}

fn secret_value(text: &str, what: &str) -> Result<HeaderValue, String> {
    let mut value = HeaderValue::from_str(text)
        .map_err(|_| format!("{what} holds a character that HTTP does not allow"))?;
    value.set_sensitive(true);
    Ok(value)
}

/// Texts that a server may echo, and that must go no further.
#[derive(Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub fn of_request(url: &Url, key: &str, headers: &[(String, String)]) -> Self {
        // A server may echo `Bearer TOKEN` without its first word.
        let values = headers
            .iter()
            .flat_map(|(_, value)| [value.as_str(), value.rsplit(' ').next().unwrap_or_default()]);
        let others = values
            .chain([key, url.password().unwrap_or_default()])
            .map(String::from);
        Secrets::default()
            .and(url.query_pairs().map(|(_, value)| value.into_owned()))
            .and(others)
    }

    pub fn and(mut self, more: impl IntoIterator<Item = String>) -> Self {
        self.0.extend(
            more.into_iter()
                .filter(|secret| secret.len() >= SHORTEST_SECRET),
        );
        // One secret may be part of another.
        self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        self
    }

    /// `message` without the secrets, at a length that suits a log.
    pub fn for_log(&self, message: &str) -> String {
        let message = self.0.iter().fold(message.to_owned(), |text, secret| {
            text.replace(secret, "[secret]")
        });
        let mut message = crate::error::blank_urls(&message);
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        message
    }
}
