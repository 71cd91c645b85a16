//! What the derive tells the server of a state's JSON Schemas.

use crate::State;
use crate::state::probe::Probe;
use schemars::{JsonSchema, Schema, SchemaGenerator};

/// The JSON Schema of what a setter takes, if the type has one.
pub type Shape = fn(&mut SchemaGenerator) -> Option<Schema>;

/// What callers are told of a state's JSON.
pub struct Shapes {
    pub title: &'static str,
    /// `#[serde(expecting)]`.
    pub expecting: Option<&'static str>,
    /// What `#[schemars(..)]` on the struct says.
    pub whole: Shape,
    /// Indexed by setter id. `false` stands for a key under `#[schemars(skip)]`.
    pub setters: &'static [Shape],
}

impl Shapes {
    pub(super) fn of<S: State>() -> &'static Self {
        S::SCHEMA
            .shapes
            .downcast_ref()
            .expect("the derive gives shapes in every build that has the server")
    }
}

pub fn shape_of<T: JsonSchema>(schemas: &mut SchemaGenerator) -> Schema {
    T::json_schema(schemas)
}

/// The schema of the only field of `T`.
pub fn shape_of_field<T: JsonSchema>(schemas: &mut SchemaGenerator) -> Option<Schema> {
    let whole = T::json_schema(schemas);
    let field = whole
        .get("properties")
        .and_then(|fields| fields.as_object()?.values().next());
    field.cloned().unwrap_or(false.into()).try_into().ok()
}

pub trait WithShape {
    fn shape(&self, schemas: &mut SchemaGenerator) -> Option<Schema>;
}

impl<T: JsonSchema> WithShape for Probe<T> {
    fn shape(&self, schemas: &mut SchemaGenerator) -> Option<Schema> {
        Some(schemas.subschema_for::<T>())
    }
}

pub trait WithoutShape {
    fn shape(&self, _: &mut SchemaGenerator) -> Option<Schema> {
        None
    }
}

impl<T> WithoutShape for &Probe<T> {}
