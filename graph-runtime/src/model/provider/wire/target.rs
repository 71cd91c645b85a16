//! An endpoint whose address, key and headers have been checked.

use reqwest::Url;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value};

use crate::model::provider::endpoint::variable;
use crate::model::provider::preset::{Preset, Protocol};
use crate::model::{Endpoint, ModelError};

/// Anything shorter is a placeholder, and blanking it would only garble error messages.
const SHORTEST_SECRET: usize = 8;
const LONGEST_MESSAGE: usize = 2000;

pub(super) struct Target {
    #[cfg(feature = "openai")]
    pub dialect: crate::model::provider::preset::Dialect,
    pub model: String,
    /// Marks the provider data that came from here. Two hosts that speak one protocol are two providers.
    pub provider: String,
    pub url: Url,
    pub headers: HeaderMap,
    pub body_fields: Map<String, Value>,
    pub max_reply_bytes: usize,
    secrets: Vec<String>,
}

impl Target {
    pub fn new(
        endpoint: &Endpoint,
        preset: &'static Preset,
        model: &str,
        path: &str,
    ) -> Result<Self, ModelError> {
        let other_base = endpoint.base_url.clone().or_else(|| variable(preset.base_url_variable?));
        let url = join(other_base.as_deref().or(preset.base_url), preset, path)?;

        let key = match (&endpoint.key, preset.key_variable) {
            (Some(key), _) => key.trim().to_owned(),
            (None, Some(name)) if other_base.is_none() => {
                variable(name).ok_or(ModelError::MissingKey { variable: name })?
            }
            (None, name) => name.and_then(variable).unwrap_or_default(),
        };

        let host = url.host_str().unwrap_or_default();
        let at_usual_host = preset.base_url.is_some_and(|usual| usual.split(['/', ':']).nth(3) == Some(host));
        let provider = if at_usual_host { preset.name.into() } else { format!("{}@{host}", preset.name) };

        let secrets = (endpoint.headers.iter().map(|(_, value)| value.clone()))
            .chain(url.query_pairs().map(|(_, value)| value.into_owned()))
            .chain([key.clone(), url.password().unwrap_or_default().into()])
            .filter(|secret| secret.len() >= SHORTEST_SECRET)
            .collect();
        Ok(Target {
            #[cfg(feature = "openai")]
            dialect: preset.dialect,
            model: model.into(),
            provider,
            url,
            headers: headers(&key, &endpoint.headers)?,
            body_fields: endpoint.body_fields.clone(),
            max_reply_bytes: endpoint.max_reply_bytes,
            secrets,
        })
    }

    /// Blanks secrets that the server echoed, and keeps its words to a length that suits a log.
    pub fn scrub(&self, mut error: ModelError) -> ModelError {
        use ModelError::*;
        if let BadKey(message)
        | ContextTooLong(message)
        | Refused(message)
        | Connection(message)
        | Malformed(message)
        | RateLimited { message, .. }
        | Unavailable { message, .. }
        | Rejected { message, .. } = &mut error
        {
            for secret in &self.secrets {
                *message = message.replace(secret, "[secret]");
            }
            message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        }
        error
    }
}

fn join(base: Option<&str>, preset: &Preset, path: &str) -> Result<Url, ModelError> {
    let unusable = || {
        let provider = preset.name;
        ModelError::Config(format!(
            "`{provider}` needs an http or https base URL, such as http://localhost:8000/v1"
        ))
    };
    let mut url = base.and_then(|base| Url::parse(base).ok()).ok_or_else(unusable)?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(unusable());
    }
    let base_path = url.path().trim_end_matches('/');
    // Anthropic's own SDK takes its base URL without the version.
    let version =
        if preset.protocol == Protocol::Messages && !base_path.ends_with("/v1") { "/v1" } else { "" };
    url.set_path(&format!("{base_path}{version}/{path}"));
    Ok(url)
}

fn headers(key: &str, others: &[(String, String)]) -> Result<HeaderMap, ModelError> {
    let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    if !key.is_empty() {
        headers.insert(AUTHORIZATION, secret_value(&format!("Bearer {key}"), "the API key")?);
    }
    for (name, value) in others {
        let name = HeaderName::try_from(name)
            .map_err(|_| ModelError::Config("a header's name is not valid in HTTP".into()))?;
        let value = secret_value(value, &format!("the header `{name}`"))?;
        headers.insert(name, value);
    }
    Ok(headers)
}

fn secret_value(text: &str, what: &str) -> Result<HeaderValue, ModelError> {
    let mut value = HeaderValue::from_str(text)
        .map_err(|_| ModelError::Config(format!("{what} holds a character that HTTP does not allow")))?;
    value.set_sensitive(true);
    Ok(value)
}
