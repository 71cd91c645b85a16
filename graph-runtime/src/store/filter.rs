use std::cmp::Ordering;

use serde_json::Value;

use crate::json;

/// A place inside a value.
///
/// `"address.city"` names a nested field, and `"tags.0"` the first element of a list. To name a field that has a dot
/// in it, give the parts: `["hosts", "example.com"]`. `""` is the value itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field(Vec<String>);

impl Field {
    /// The names on the way to the field, outermost first.
    pub fn path(&self) -> &[String] {
        &self.0
    }

    pub(super) fn find<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(value, |value, name| match value {
            Value::Array(elements) => elements.get(name.parse::<usize>().ok()?),
            _ => value.get(name),
        })
    }
}

impl From<&str> for Field {
    fn from(path: &str) -> Self {
        Self(if path.is_empty() {
            Vec::new()
        } else {
            path.split('.').map(String::from).collect()
        })
    }
}

impl From<String> for Field {
    fn from(path: String) -> Self {
        path.as_str().into()
    }
}

impl<S: Into<String>, const N: usize> From<[S; N]> for Field {
    fn from(path: [S; N]) -> Self {
        Vec::from(path).into()
    }
}

impl<S: Into<String>> From<Vec<S>> for Field {
    fn from(path: Vec<S>) -> Self {
        Self(path.into_iter().map(Into::into).collect())
    }
}

/// What a [`Filter`] asks of its field.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Comparison {
    /// Equal to this.
    Eq(Value),
    /// Missing, or not equal to this.
    Ne(Value),
    /// Greater than this.
    Gt(Value),
    /// At least this.
    Gte(Value),
    /// Less than this.
    Lt(Value),
    /// At most this.
    Lte(Value),
    /// Equal to one of these.
    In(Vec<Value>),
}

/// A condition on one field of an item's value.
///
/// Numbers compare exactly and by value, so `1` equals `1.0`. Lists and objects are equal when all their parts are.
/// Only two numbers or two strings have an order. A missing field passes [`ne`](Self::ne) and nothing else.
///
/// ```
/// use graph_runtime::store::Filter;
/// use serde_json::json;
///
/// let adults = Filter::gte("person.age", 18);
/// assert!(adults.matches(&json!({"person": {"age": 36}})));
/// assert!(!adults.matches(&json!({"person": {"age": "36"}})));
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Filter {
    /// Where to look.
    pub field: Field,
    /// What must hold there.
    pub comparison: Comparison,
}

macro_rules! comparisons {
    ($($(#[$doc:meta])* $name:ident => $variant:ident)*) => {
        $($(#[$doc])*
        pub fn $name(field: impl Into<Field>, value: impl Into<Value>) -> Self {
            Self { field: field.into(), comparison: Comparison::$variant(value.into()) }
        })*
    };
}

impl Filter {
    comparisons! {
        /// The field equals `value`.
        eq => Eq
        /// The field is missing, or differs from `value`.
        ne => Ne
        /// The field is greater than `value`.
        gt => Gt
        /// The field is at least `value`.
        gte => Gte
        /// The field is less than `value`.
        lt => Lt
        /// The field is at most `value`.
        lte => Lte
    }

    /// The field equals one of `values`.
    pub fn is_in(
        field: impl Into<Field>,
        values: impl IntoIterator<Item = impl Into<Value>>,
    ) -> Self {
        Self {
            field: field.into(),
            comparison: Comparison::In(values.into_iter().map(Into::into).collect()),
        }
    }

    /// Whether an item with this value passes.
    pub fn matches(&self, value: &Value) -> bool {
        let Some(found) = self.field.find(value) else {
            return matches!(self.comparison, Comparison::Ne(_));
        };
        let ordered =
            |bound, accepts: fn(Ordering) -> bool| json::order(found, bound).is_some_and(accepts);
        match &self.comparison {
            Comparison::Eq(wanted) => json::equal(found, wanted),
            Comparison::Ne(unwanted) => !json::equal(found, unwanted),
            Comparison::Gt(bound) => ordered(bound, Ordering::is_gt),
            Comparison::Gte(bound) => ordered(bound, Ordering::is_ge),
            Comparison::Lt(bound) => ordered(bound, Ordering::is_lt),
            Comparison::Lte(bound) => ordered(bound, Ordering::is_le),
            Comparison::In(choices) => choices.iter().any(|choice| json::equal(found, choice)),
        }
    }
}
