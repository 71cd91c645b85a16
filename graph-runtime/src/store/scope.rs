//! The prefix that a store is confined to: added on the way in, and stripped on the way out.

use std::sync::Arc;

use super::{Item, Namespace, NamespaceQuery, Search, StoreError};

const MAX_LABELS: usize = 32;
const MAX_NAMESPACE_BYTES: usize = 512;

#[derive(Clone, Default)]
pub(super) struct Scope(Arc<[String]>);

impl Scope {
    pub(super) fn narrowed(&self, prefix: &Namespace) -> Self {
        Self(self.0.iter().chain(prefix.iter()).cloned().collect())
    }

    /// The namespace as the backend knows it. The scope counts towards the limits.
    pub(super) fn enter(&self, namespace: &Namespace) -> Result<Namespace, StoreError> {
        let size = |labels: &[String]| labels.iter().map(String::len).sum::<usize>();
        let labels = namespace.len();
        let bytes = size(namespace);
        if self.0.len() + labels > MAX_LABELS || size(&self.0) + bytes > MAX_NAMESPACE_BYTES {
            return Err(StoreError::Invalid(format!(
                "a namespace of {labels} labels and {bytes} bytes is past the limit of {} labels and {} bytes",
                MAX_LABELS.saturating_sub(self.0.len()),
                MAX_NAMESPACE_BYTES.saturating_sub(size(&self.0)),
            )));
        }
        Ok(self.0.iter().chain(namespace.iter()).collect())
    }

    pub(super) fn enter_search(&self, mut search: Search) -> Result<Search, StoreError> {
        search.prefix = self.enter(&search.prefix)?;
        if let Some((namespace, _)) = &mut search.after {
            *namespace = self.enter(namespace)?;
        }
        Ok(search)
    }

    pub(super) fn enter_query(
        &self,
        mut query: NamespaceQuery,
    ) -> Result<NamespaceQuery, StoreError> {
        query.prefix = self.enter(&query.prefix)?;
        query.depth = query.depth.map(|depth| depth.saturating_add(self.0.len()));
        // Room for the scope's labels in front keeps a suffix from matching them.
        for pattern in [&mut query.start, &mut query.end]
            .into_iter()
            .filter(|pattern| !pattern.is_empty())
        {
            pattern.splice(..0, self.0.iter().map(|_| None));
        }
        Ok(query)
    }

    pub(super) fn leave(&self, namespace: Namespace) -> Namespace {
        namespace.without_first(self.0.len())
    }

    pub(super) fn leave_item(&self, item: Item) -> Item {
        Item {
            namespace: self.leave(item.namespace),
            ..item
        }
    }
}
