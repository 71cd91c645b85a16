//! Typed documents, filled in from a conversation and kept up to date by patches.

mod error;
mod fit;
mod hidden;
mod patch;
mod request;
mod schema;
mod stored;
mod view;
mod workspace;

use std::fmt::{self, Display};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::error::ExtractError;
use self::workspace::{Capacity, Rules, ValidDocument, Workspace};
use crate::model::{Message, Model, Prompt, ToolChoice};

type Check<T> = Arc<dyn Fn(&T) -> Result<(), String> + Send + Sync>;

/// The id that the model sees for a document that has none.
const ONLY_ID: &str = "document";

/// Fills in documents of type `T` from a conversation, and updates them by asking the model for JSON
/// Patches, so that what the conversation does not mention stays as it was.
///
/// ```
/// use graph_runtime::agent::Extractor;
/// use graph_runtime::model::{Model, Scripted, call};
/// use serde_json::json;
///
/// #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
/// struct Profile { name: String, likes: Vec<String> }
///
/// # #[tokio::main] async fn main() -> anyhow::Result<()> {
/// # let patches = json!([{"op": "add", "path": "/likes/-", "value": "chess"}]);
/// # let model = Model::new(Scripted::new([call("patch_document", json!({"id": "document", "patches": patches}))]));
/// let profile = Profile { name: "Ada".into(), likes: vec!["tea".into()] };
/// let profile = Extractor::new(&model).update("I took up chess.", &profile).await?;
/// assert_eq!(profile.likes, ["tea", "chess"]);
/// # Ok(()) }
/// ```
#[must_use]
pub struct Extractor<T> {
    model: Model,
    instructions: Arc<str>,
    repairs: u32,
    inserts: bool,
    check: Option<Check<T>>,
}

/// One document of a collection, after an extraction.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Document<T> {
    /// The id that it came with or, if it is new, a UUID that sorts by time.
    pub id: String,
    /// Its content.
    pub value: T,
    /// What the extraction did to it.
    pub change: Change,
}

/// What an extraction did to a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// Nothing.
    Unchanged,
    /// It was patched.
    Updated,
    /// It is new.
    Inserted,
}

impl<T: Serialize + DeserializeOwned + JsonSchema> Extractor<T> {
    /// An extractor that asks `model`, which must be able to call tools. Its tokens stay out of a run's events.
    pub fn new(model: &Model) -> Self {
        // Some providers refuse a forced choice and others ignore it, so the reply is checked in its place.
        let model = model.quiet().with_tool_choice(ToolChoice::Auto);
        Extractor {
            model,
            instructions: "".into(),
            repairs: 3,
            inserts: true,
            check: None,
        }
    }

    /// Tells the model what is worth recording, beyond what `T`'s doc comments say.
    pub fn with_instructions(self, instructions: impl Into<Arc<str>>) -> Self {
        Extractor {
            instructions: instructions.into(),
            ..self
        }
    }

    /// Sets how often the model is asked to repair its work. The default is three times.
    pub fn with_repairs(self, repairs: u32) -> Self {
        Extractor { repairs, ..self }
    }

    /// Sets a rule for new and changed documents. Its error goes back to the model, to be repaired.
    pub fn with_check<E: Display>(
        self,
        check: impl Fn(&T) -> Result<(), E> + Send + Sync + 'static,
    ) -> Self {
        let check = move |value: &T| check(value).map_err(|error| error.to_string());
        Extractor {
            check: Some(Arc::new(check)),
            ..self
        }
    }

    /// Keeps the model from adding documents to a collection.
    pub fn without_inserts(self) -> Self {
        Extractor {
            inserts: false,
            ..self
        }
    }

    /// Fills in one new document.
    ///
    /// # Errors
    ///
    /// [`ExtractError::Unrepaired`] if the document is still invalid after the allowed repairs, and
    /// [`ExtractError::Model`] if the model gives no reply.
    pub async fn extract<'a>(
        &self,
        conversation: impl Into<Prompt<'a>>,
    ) -> Result<T, ExtractError> {
        let mut entries = self
            .revise(&conversation.into(), Vec::new(), Capacity::ExactlyOne)
            .await?;
        Ok(entries.swap_remove(0).content.value)
    }

    /// Returns `document` with whatever the conversation changes about it.
    ///
    /// # Errors
    ///
    /// Those of [`extract`](Self::extract), and [`ExtractError::Invalid`] if `document` is past a limit.
    pub async fn update<'a>(
        &self,
        conversation: impl Into<Prompt<'a>>,
        document: &T,
    ) -> Result<T, ExtractError> {
        let entries = vec![ValidDocument::of(ONLY_ID.into(), document)?];
        Ok(self
            .revise(&conversation.into(), entries, Capacity::None)
            .await?
            .swap_remove(0)
            .content
            .value)
    }

    /// Updates a collection of `(id, document)` pairs, such as a borrowed map. Returns all of them in their
    /// order, and then the new ones.
    ///
    /// # Errors
    ///
    /// Those of [`update`](Self::update). One invalid document fails the whole call.
    pub async fn update_all<'a, 'd>(
        &self,
        conversation: impl Into<Prompt<'a>>,
        documents: impl IntoIterator<Item = (impl ToString, &'d T)>,
    ) -> Result<Vec<Document<T>>, ExtractError>
    where
        T: 'd,
    {
        let entries = documents
            .into_iter()
            .map(|(id, document)| ValidDocument::of(id.to_string(), document));
        let entries = entries.collect::<Result<_, _>>()?;
        let entries = self
            .revise(&conversation.into(), entries, self.collection_capacity())
            .await?;
        Ok(entries
            .into_iter()
            .map(ValidDocument::into_document)
            .collect())
    }

    fn collection_capacity(&self) -> Capacity {
        if self.inserts {
            Capacity::Any
        } else {
            Capacity::None
        }
    }

    async fn revise(
        &self,
        conversation: &Prompt<'_>,
        entries: Vec<ValidDocument<T>>,
        capacity: Capacity,
    ) -> Result<Vec<ValidDocument<T>>, ExtractError> {
        if entries.is_empty() && capacity == Capacity::None {
            return Ok(entries);
        }
        let schema = schemars::schema_for!(T).to_value();
        let mut workspace = Workspace::new(
            entries,
            capacity,
            Rules {
                schema,
                check: self.check.clone(),
            },
        )?;
        let mut messages = request::opening::<T>(
            &self.instructions,
            conversation,
            &workspace.shown(),
            capacity,
        )?;
        let model = self.model.bind_tools(request::tools::<T>(capacity));
        let mut repairs = self.repairs;
        loop {
            let reply = model.invoke(&messages).await?;
            let (results, problems) = workspace.take(&reply);
            if problems.is_empty() {
                return Ok(workspace.finish());
            }
            if repairs == 0 {
                return Err(ExtractError::Unrepaired { problems });
            }
            repairs -= 1;
            // Providers reject a turn that says nothing.
            if reply.has_tool_calls() || !reply.text().trim().is_empty() {
                messages.push(reply);
            }
            messages.extend(results);
            messages.push(Message::user(format!(
                "Still to put right:\n- {}",
                problems.join("\n- ")
            )));
        }
    }
}

impl<T> Clone for Extractor<T> {
    fn clone(&self) -> Self {
        let model = self.model.clone();
        let instructions = self.instructions.clone();
        let check = self.check.clone();
        Extractor {
            model,
            instructions,
            check,
            ..*self
        }
    }
}

impl<T> fmt::Debug for Extractor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Extractor")
            .field("type", &std::any::type_name::<T>())
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}
