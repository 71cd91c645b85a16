//! Replies that are values of a type.

use std::fmt::{self, Display};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::tool_spec::schema_of;
use super::{FinishReason, Message, Model, ModelError, OutputFormat, Prompt};
use crate::json::check_integers;

type Check<T> = Arc<dyn Fn(&T) -> Result<(), String> + Send + Sync>;

/// A model that replies with a `T`. A reply that does not fit goes back to the model, with the reason.
///
/// ```
/// use graph_runtime::model::{Model, Scripted, say};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct City { name: String, population: u32 }
///
/// # #[tokio::main] async fn main() -> Result<(), graph_runtime::model::ModelError> {
/// # let model = Model::new(Scripted::new([say(r#"{"name": "Seoul", "population": 9400000}"#)]));
/// let city = model.structured::<City>().invoke("Korea's largest city?").await?;
/// assert_eq!(city.name, "Seoul");
/// # Ok(()) }
/// ```
#[must_use]
pub struct Structured<T> {
    model: Model,
    format: Arc<OutputFormat>,
    wrapped: bool,
    repairs: u32,
    check: Option<Check<T>>,
}

// Providers only take an object's schema, so any other type is asked for inside one.
#[derive(Deserialize, JsonSchema)]
struct Wrapped<T> {
    value: T,
}

impl<T: DeserializeOwned + JsonSchema> Structured<T> {
    pub(super) fn new(model: Model) -> Self {
        let schema = schema_of::<T>();
        let wrapped = schema["type"] != "object"
            || ["oneOf", "anyOf"]
                .iter()
                .any(|key| schema.get(key).is_some());
        let schema = if wrapped {
            schema_of::<Wrapped<T>>()
        } else {
            schema
        };
        let name = T::schema_name()
            .chars()
            .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
            .take(64)
            .collect();
        Structured {
            model,
            format: Arc::new(OutputFormat { name, schema }),
            wrapped,
            repairs: 2,
            check: None,
        }
    }

    /// Sets how often the model is asked to correct a reply that does not fit. The default is twice.
    pub fn with_repairs(self, repairs: u32) -> Self {
        Structured { repairs, ..self }
    }

    /// Sets a rule that the type cannot express. Its error goes back to the model like any other misfit.
    pub fn with_check<E: Display>(
        self,
        check: impl Fn(&T) -> Result<(), E> + Send + Sync + 'static,
    ) -> Self {
        Structured {
            check: Some(Arc::new(move |value| {
                check(value).map_err(|error| error.to_string())
            })),
            ..self
        }
    }

    /// Returns the model's answer.
    ///
    /// # Errors
    ///
    /// [`ModelError::InvalidOutput`] if the reply still does not fit after the allowed repairs, and those of
    /// [`Model::invoke`].
    pub async fn invoke<'a>(&self, prompt: impl Into<Prompt<'a>>) -> Result<T, ModelError> {
        Ok(self.invoke_with_reply(prompt).await?.0)
    }

    /// Returns the model's answer, and the message that held it.
    pub async fn invoke_with_reply<'a>(
        &self,
        prompt: impl Into<Prompt<'a>>,
    ) -> Result<(T, Message), ModelError> {
        let mut prompt = prompt.into();
        let sinks = self.model.sinks();
        let mut repairs = self.repairs;
        loop {
            let reply = self
                .model
                .complete(&prompt, Some(&self.format), &sinks)
                .await?;
            let problem = match self.read(&reply) {
                Ok(value) => return Ok((value, reply)),
                Err(problem) => problem,
            };
            sinks.retract_from_run(reply.id());
            if repairs == 0 {
                return Err(ModelError::InvalidOutput { problem, reply });
            }
            repairs -= 1;
            let schema = self.format.schema();
            let correction = format!(
                "That reply cannot be used: {problem}\nReply again, with only JSON that fits this schema:\n{schema}"
            );
            // Only the text goes back, since a stray tool call would need a result.
            prompt = prompt
                .followed_by(Message::assistant(&*reply.text()))
                .followed_by(Message::user(correction));
        }
    }

    fn read(&self, reply: &Message) -> Result<T, String> {
        if reply.finish_reason() == Some(&FinishReason::Length) {
            return Err("it was cut short by the token limit".into());
        }
        let text = reply.text();
        let json = without_code_fence(&text);
        let value = self
            .parse(json.as_bytes())
            .map_err(|error| error.to_string())?;
        check_integers("", json.as_bytes(), |json| self.parse(json).is_ok())
            .map_err(|error| error.to_string())?;
        self.check.as_ref().map_or(Ok(()), |check| check(&value))?;
        Ok(value)
    }

    fn parse(&self, json: &[u8]) -> serde_json::Result<T> {
        let bare = || serde_json::from_slice(json);
        if self.wrapped && json.starts_with(b"{") {
            serde_json::from_slice(json)
                .map(|Wrapped { value }| value)
                .or_else(|error| bare().or(Err(error)))
        } else {
            bare()
        }
    }
}

/// Models that are not held to a schema like to put JSON in a Markdown block.
fn without_code_fence(text: &str) -> &str {
    let text = text.trim();
    let fenced = text
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```"));
    fenced.map_or(text, |code| code.trim_start_matches("json").trim())
}

impl<T> Clone for Structured<T> {
    fn clone(&self) -> Self {
        Structured {
            model: self.model.clone(),
            format: self.format.clone(),
            check: self.check.clone(),
            ..*self
        }
    }
}

impl<T> fmt::Debug for Structured<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Structured")
            .field("model", &self.model)
            .field("type", &self.format.name)
            .finish_non_exhaustive()
    }
}
