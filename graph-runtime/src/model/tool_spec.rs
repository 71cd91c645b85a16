//! What a model is told about the tools that it may call.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::alternatives;

/// A tool, as a model sees it.
///
/// ```
/// use graph_runtime::model::ToolSpec;
///
/// #[derive(schemars::JsonSchema)]
/// struct Weather {
///     /// The city's name.
///     city: String,
/// }
///
/// let spec = ToolSpec::of::<Weather>("weather", "Looks up today's weather.");
/// assert_eq!(spec.parameters["properties"]["city"]["description"], "The city's name.");
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolSpec {
    /// The name that the model calls it by. Providers allow up to 64 ASCII letters, digits, `_` and `-`.
    pub name: String,
    /// What it does, and when to use it.
    pub description: String,
    /// The JSON schema of its arguments, which form an object.
    pub parameters: Value,
}

impl ToolSpec {
    /// A tool whose arguments follow the JSON schema `parameters`.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        mut parameters: Value,
    ) -> Self {
        // Providers insist on both keys, even for a tool that takes nothing.
        if let Value::Object(schema) = &mut parameters {
            schema.entry("type").or_insert_with(|| "object".into());
            schema.entry("properties").or_insert_with(|| json!({}));
        }
        ToolSpec {
            name: name.into(),
            description: description.into(),
            parameters,
        }
    }

    /// A tool whose arguments are the fields of `T`. Where those depend on an enum's variant, the schema lists
    /// them all, and says in its description which go together.
    pub fn of<T: JsonSchema>(name: impl Into<String>, description: impl Into<String>) -> Self {
        ToolSpec::new(
            name,
            description,
            alternatives::into_one_object(schema_of::<T>()),
        )
    }
}

/// `T`'s schema, with `$ref` only where a type contains itself: not every server follows references.
pub(super) fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

/// A shared list of [`ToolSpec`]s. Cloning it copies a pointer.
#[derive(Clone, Default)]
pub struct ToolSpecs(Arc<[ToolSpec]>);

impl ToolSpecs {
    /// Collects `specs`, in order.
    pub fn new(specs: impl IntoIterator<Item = ToolSpec>) -> Self {
        specs.into_iter().collect()
    }
}

impl FromIterator<ToolSpec> for ToolSpecs {
    fn from_iter<I: IntoIterator<Item = ToolSpec>>(specs: I) -> Self {
        ToolSpecs(specs.into_iter().collect())
    }
}

impl Deref for ToolSpecs {
    type Target = [ToolSpec];

    fn deref(&self) -> &[ToolSpec] {
        &self.0
    }
}

impl AsRef<ToolSpecs> for ToolSpecs {
    fn as_ref(&self) -> &ToolSpecs {
        self
    }
}

impl fmt::Debug for ToolSpecs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// Whether a model must call a tool. Some local servers treat this as a hint, so check the reply.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It may call none.
    None,
    /// It must call at least one.
    Required,
    /// It must call this one.
    Named(Arc<str>),
}

impl ToolChoice {
    /// The model must call the tool of this name.
    pub fn named(name: impl Into<Arc<str>>) -> Self {
        ToolChoice::Named(name.into())
    }
}
