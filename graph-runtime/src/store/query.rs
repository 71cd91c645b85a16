use std::time::Duration;

use serde_json::Value;

use super::{Condition, Field, Filter, Item, Namespace, Version};

const DEFAULT_LIMIT: usize = 100;

/// Options for [`Store::put_with`](super::Store::put_with).
#[derive(Debug, Clone, Default)]
pub struct Put {
    pub(super) condition: Condition,
    pub(super) lifetime: Option<Duration>,
    pub(super) embedded: Option<Vec<Field>>,
}

impl Put {
    /// A plain put: it always writes, and the item stays until it is deleted.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes only if there is no such item.
    pub fn if_absent(mut self) -> Self {
        self.condition = Condition::Absent;
        self
    }

    /// Writes only if the item still has this version.
    pub fn if_version(mut self, version: Version) -> Self {
        self.condition = Condition::Version(version);
        self
    }

    /// Makes the item vanish this long after the put.
    pub fn expires_in(mut self, lifetime: Duration) -> Self {
        self.lifetime = Some(lifetime);
        self
    }

    /// Embeds these fields of this item, in place of the store's choice.
    pub fn embed(mut self, fields: impl IntoIterator<Item = impl Into<Field>>) -> Self {
        self.embedded = Some(fields.into_iter().map(Into::into).collect());
        self
    }

    /// Keeps the item out of similarity searches.
    pub fn without_embedding(mut self) -> Self {
        self.embedded = Some(Vec::new());
        self
    }
}

/// Which items to find. They come in order of namespace and key, or closest first with
/// [`similar_to`](Self::similar_to).
///
/// ```
/// use graph_runtime::store::{Filter, Search};
///
/// let recent = Search::under(["users", "ada"]).filter(Filter::gte("year", 2020)).limit(10);
/// # assert_eq!(recent.limit, 10);
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Search {
    /// Only items whose namespace starts with these whole labels.
    pub prefix: Namespace,
    /// Only items that pass all of these.
    pub filters: Vec<Filter>,
    /// Only items after this namespace and key. Never set in a similarity search.
    pub after: Option<(Namespace, String)>,
    /// How many matches to skip.
    pub offset: usize,
    /// The most items to return.
    pub limit: usize,
    pub(super) similar_to: Option<String>,
}

impl Search {
    /// The first 100 items of the whole store.
    pub fn all() -> Self {
        Self::under(Namespace::default())
    }

    /// The first 100 items in this namespace and those below it.
    pub fn under(prefix: impl Into<Namespace>) -> Self {
        let prefix = prefix.into();
        Self {
            prefix,
            filters: Vec::new(),
            after: None,
            offset: 0,
            limit: DEFAULT_LIMIT,
            similar_to: None,
        }
    }

    /// Adds a condition. An item must pass all of them.
    pub fn filter(mut self, filter: Filter) -> Self {
        self.filters.push(filter);
        self
    }

    /// Ranks the items that have an embedding by how close they are to this text.
    pub fn similar_to(mut self, text: impl Into<String>) -> Self {
        self.similar_to = Some(text.into());
        self
    }

    /// Goes on from the last item of the page before. Unlike an offset, this costs the same on every page, and is
    /// not shifted by writes.
    pub fn after<T>(mut self, item: &Item<T>) -> Self {
        self.after = Some((item.namespace.clone(), item.key.clone()));
        self
    }

    /// Skips this many matches.
    pub fn offset(mut self, offset: usize) -> Self {
        self.offset = offset;
        self
    }

    /// Sets the size of a page.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = limit;
        self
    }

    /// Whether an item with this value passes every filter.
    pub fn matches(&self, value: &Value) -> bool {
        self.filters.iter().all(|filter| filter.matches(value))
    }
}

/// Which namespaces to list. They come in order, and only those with items count.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NamespaceQuery {
    /// Only namespaces that start with these whole labels.
    pub prefix: Namespace,
    pub(super) start: Pattern,
    pub(super) end: Pattern,
    /// Namespaces are cut to this many labels, and then listed once each.
    pub depth: Option<usize>,
    /// How many to skip.
    pub offset: usize,
    /// The most to return.
    pub limit: usize,
}

/// `None` stands for any one label.
type Pattern = Vec<Option<String>>;

fn pattern<'a>(labels: impl IntoIterator<Item = impl Into<Option<&'a str>>>) -> Pattern {
    labels
        .into_iter()
        .map(|label| label.into().map(String::from))
        .collect()
}

impl NamespaceQuery {
    /// The first 100 namespaces.
    pub fn all() -> Self {
        Self::under(Namespace::default())
    }

    /// The first 100 namespaces that start with these labels.
    pub fn under(prefix: impl Into<Namespace>) -> Self {
        Self {
            prefix: prefix.into(),
            start: Vec::new(),
            end: Vec::new(),
            depth: None,
            offset: 0,
            limit: DEFAULT_LIMIT,
        }
    }

    /// The first 100 namespaces that start with these labels, where `None` stands for any one label.
    pub fn matching<'a>(labels: impl IntoIterator<Item = impl Into<Option<&'a str>>>) -> Self {
        let start = pattern(labels);
        let query = Self::under(Namespace::from_iter(start.iter().map_while(Option::as_ref)));
        Self { start, ..query }
    }

    /// Keeps the namespaces that end with these labels before they are cut. `None` stands for any one label.
    pub fn ending_with<'a>(
        mut self,
        labels: impl IntoIterator<Item = impl Into<Option<&'a str>>>,
    ) -> Self {
        self.end = pattern(labels);
        self
    }

    /// What to list for a namespace that holds items: its labels, cut to the depth, or `None` if it does not match.
    pub fn select<'a>(&self, namespace: &'a [String]) -> Option<&'a [String]> {
        let fits = |pattern: &Pattern, labels: &[String]| {
            pattern
                .iter()
                .zip(labels)
                .all(|(wanted, label)| wanted.as_ref().is_none_or(|wanted| wanted == label))
        };
        let first = namespace.get(..self.start.len())?;
        let last = &namespace[namespace.len().checked_sub(self.end.len())?..];
        (namespace.starts_with(&self.prefix) && fits(&self.start, first) && fits(&self.end, last))
            .then(|| &namespace[..namespace.len().min(self.depth.unwrap_or(usize::MAX))])
    }

    /// Cuts each namespace to this many labels, counting those of the prefix.
    pub fn depth(mut self, depth: usize) -> Self {
        self.depth = Some(depth);
        self
    }

    /// Skips this many namespaces.
    pub fn offset(mut self, offset: usize) -> Self {
        self.offset = offset;
        self
    }

    /// Sets the size of a page.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = limit;
        self
    }
}
