//! An endpoint whose address, key and headers have been checked.

use reqwest::Url;
use reqwest::header::HeaderMap;
use serde_json::{Map, Value};

use crate::http::{self, Secrets};
use crate::model::provider::endpoint::variable;
use crate::model::provider::preset::{Preset, Protocol};
use crate::model::{Endpoint, ModelError};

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
    pub secrets: Secrets,
}

impl Target {
    pub fn new(
        endpoint: &Endpoint,
        preset: &'static Preset,
        model: &str,
        path: &str,
    ) -> Result<Self, ModelError> {
        let other_base = endpoint
            .base_url
            .clone()
            .or_else(|| variable(preset.base_url_variable?));
        let url = join(other_base.as_deref().or(preset.base_url), preset, path)?;

        let key = match (&endpoint.key, preset.key_variable) {
            (Some(key), _) => key.trim().to_owned(),
            (None, Some(name)) if other_base.is_none() => {
                variable(name).ok_or(ModelError::MissingKey { variable: name })?
            }
            (None, name) => name.and_then(variable).unwrap_or_default(),
        };

        let host = url.host_str().unwrap_or_default();
        let at_usual_host = preset
            .base_url
            .is_some_and(|usual| usual.split(['/', ':']).nth(3) == Some(host));
        let provider = if at_usual_host {
            preset.name.into()
        } else {
            format!("{}@{host}", preset.name)
        };

        let secrets = Secrets::of_request(&url, &key, &endpoint.headers);
        let headers = http::json_headers(&key, &endpoint.headers).map_err(ModelError::Config)?;
        Ok(Target {
            #[cfg(feature = "openai")]
            dialect: preset.dialect,
            model: model.into(),
            provider,
            url,
            headers,
            body_fields: endpoint.body_fields.clone(),
            max_reply_bytes: endpoint.max_reply_bytes,
            secrets,
        })
    }
}

fn join(base: Option<&str>, preset: &Preset, path: &str) -> Result<Url, ModelError> {
    let unusable = || {
        let provider = preset.name;
        ModelError::Config(format!(
            "`{provider}` needs an http or https base URL, such as http://localhost:8000/v1"
        ))
    };
    let mut url = base.and_then(http::parse_url).ok_or_else(unusable)?;
    let base_path = url.path().trim_end_matches('/');
    // Anthropic's own SDK takes its base URL without the version.
    let version = if preset.protocol == Protocol::Messages && !base_path.ends_with("/v1") {
        "/v1"
    } else {
        ""
    };
    url.set_path(&format!("{base_path}{version}/{path}"));
    Ok(url)
}
