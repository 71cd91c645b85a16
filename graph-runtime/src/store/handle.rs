use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::item::check_key;
use super::origin::TestedEmbedder;
use super::scope::Scope;
use super::{
    Embedder, Field, Item, Namespace, NamespaceQuery, Put, Search, StoreBackend, StoreError,
    Version, Write, embed,
};
use crate::json;

const MAX_VALUE_BYTES: usize = 16 << 20;
const MAX_LIFETIME: Duration = Duration::from_secs(1000 * 365 * 24 * 3600);

/// Memory that threads share. A cheap handle on a [`StoreBackend`].
///
/// ```
/// use graph_runtime::store::{Filter, Search};
/// use graph_runtime::{InMemory, Store};
/// use serde_json::{Value, json};
///
/// # #[tokio::main] async fn main() -> anyhow::Result<()> {
/// let store = Store::new(InMemory::new());
/// store.put(["users", "ada"], "tea", &json!({"likes": true})).await?;
///
/// let liked = store.search::<Value>(Search::under(["users"]).filter(Filter::eq("likes", true))).await?;
/// assert_eq!(liked[0].key, "tea");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Store {
    pub(super) backend: Arc<dyn StoreBackend>,
    pub(super) scope: Scope,
    embedder: Option<Arc<TestedEmbedder>>,
    embedded: Option<Arc<[Field]>>,
}

impl Store {
    /// A store on this backend, without similarity search.
    pub fn new(backend: impl StoreBackend) -> Self {
        Self {
            backend: Arc::new(backend),
            scope: Scope::default(),
            embedder: None,
            embedded: None,
        }
    }

    /// Embeds each value that is put from now on, so that [`Search::similar_to`] can find it. A search among
    /// items that another model embedded fails until [`reembed`](Self::reembed) has run.
    pub fn with_embedder(mut self, embedder: impl Embedder) -> Self {
        self.embedder = Some(Arc::new(TestedEmbedder::new(embedder)));
        self
    }

    /// Embeds each of these fields by itself, in place of the whole value. An item scores as its closest field.
    pub fn with_embedded_fields(
        mut self,
        fields: impl IntoIterator<Item = impl Into<Field>>,
    ) -> Self {
        self.embedded = Some(fields.into_iter().map(Into::into).collect());
        self
    }

    /// The same store, confined to the namespaces under `prefix`. The prefix is added to every namespace that
    /// goes in and stripped from every one that comes out, so the new handle can neither see it nor leave it.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> anyhow::Result<()> {
    /// # let store = graph_runtime::Store::new(graph_runtime::InMemory::new());
    /// store.within(["users", "ada"]).put(["tastes"], "drink", "tea").await?;
    ///
    /// assert!(store.get::<String>(["users", "ada", "tastes"], "drink").await?.is_some());
    /// assert!(store.within(["users", "bob"]).get::<String>(["tastes"], "drink").await?.is_none());
    /// # Ok(()) }
    /// ```
    #[must_use]
    pub fn within(&self, prefix: impl Into<Namespace>) -> Self {
        Self {
            scope: self.scope.narrowed(&prefix.into()),
            ..self.clone()
        }
    }

    /// Reads one item.
    ///
    /// # Errors
    ///
    /// [`StoreError::WrongType`] if the item is not a `T`. A missing item is `None`, and not an error.
    pub async fn get<T: DeserializeOwned>(
        &self,
        namespace: impl Into<Namespace>,
        key: &str,
    ) -> Result<Option<Item<T>>, StoreError> {
        check_key(key)?;
        let found = self
            .backend
            .get(&self.scope.enter(&namespace.into())?, key)
            .await?;
        found
            .map(|item| self.scope.leave_item(item).typed())
            .transpose()
    }

    /// Writes one item, replacing any that is there. A value that would not read back, such as NaN, is refused.
    ///
    /// # Errors
    ///
    /// [`StoreError::Unstorable`] for a value that would not read back or is past a limit,
    /// [`StoreError::Invalid`] for a namespace or key past a limit, and [`StoreError::Embedder`] if the
    /// embedder fails. Nothing is written in those cases.
    pub async fn put<T: Serialize + ?Sized>(
        &self,
        namespace: impl Into<Namespace>,
        key: &str,
        value: &T,
    ) -> Result<Version, StoreError> {
        self.put_with(namespace, key, value, Put::new()).await
    }

    /// Writes one item with a condition, an expiry or its own embedded fields. A condition that does not hold is a
    /// [`StoreError::Conflict`].
    ///
    /// # Errors
    ///
    /// Besides the conflict, those of [`put`](Self::put), and [`StoreError::NoEmbedder`] if there are fields to
    /// embed and the store has no embedder.
    pub async fn put_with<T: Serialize + ?Sized>(
        &self,
        namespace: impl Into<Namespace>,
        key: &str,
        value: &T,
        options: Put,
    ) -> Result<Version, StoreError> {
        check_key(key)?;
        let namespace = namespace.into();
        let entered = self.scope.enter(&namespace)?;
        // By way of text, so that `0.7_f32` is stored as 0.7 and not as its nearest `f64`.
        let value = json::to_exact_text(value, MAX_VALUE_BYTES)
            .and_then(|text| serde_json::from_str(&text))
            .map_err(|error| StoreError::Unstorable {
                key: key.into(),
                reason: error.to_string(),
            })?;
        let version = Version(uuid::Uuid::new_v4().as_u128());
        let mut write = Write {
            vectors: Vec::new(),
            origin: None,
            namespace: entered,
            key: key.into(),
            value,
            version,
            condition: options.condition,
            lifetime: options.lifetime.map(|lifetime| lifetime.min(MAX_LIFETIME)),
        };
        self.embed(&mut write, options.embedded).await?;
        if self.backend.put(write).await? {
            Ok(version)
        } else {
            Err(StoreError::Conflict {
                namespace,
                key: key.into(),
            })
        }
    }

    /// Removes one item, and returns whether it was there.
    pub async fn delete(
        &self,
        namespace: impl Into<Namespace>,
        key: &str,
    ) -> Result<bool, StoreError> {
        check_key(key)?;
        self.backend
            .delete(&self.scope.enter(&namespace.into())?, key)
            .await
    }

    /// Finds one page of items. Ask for [`Value`](serde_json::Value) where they differ in type.
    ///
    /// # Errors
    ///
    /// [`StoreError::WrongType`] if any item of the page is not a `T`. A similarity search fails with
    /// [`StoreError::NoEmbedder`] if the store has none, and with [`StoreError::OtherEmbedder`] or
    /// [`StoreError::Dimensions`] if another model embedded the items.
    pub async fn search<T: DeserializeOwned>(
        &self,
        search: Search,
    ) -> Result<Vec<Item<T>>, StoreError> {
        let mut search = self.scope.enter_search(search)?;
        if search.limit == 0 {
            return Ok(Vec::new());
        }
        let found = match search.similar_to.take() {
            Some(text) => self.closest(&search, text).await?,
            None => self.backend.search(&search, None).await?,
        };
        found
            .into_iter()
            .map(|item| self.scope.leave_item(item).typed())
            .collect()
    }

    /// Lists one page of the namespaces that hold items.
    pub async fn namespaces(&self, query: NamespaceQuery) -> Result<Vec<Namespace>, StoreError> {
        let found = self
            .backend
            .namespaces(&self.scope.enter_query(query)?)
            .await?;
        Ok(found
            .into_iter()
            .map(|namespace| self.scope.leave(namespace))
            .collect())
    }

    pub(super) fn embedder(&self) -> Result<&TestedEmbedder, StoreError> {
        self.embedder.as_deref().ok_or(StoreError::NoEmbedder)
    }

    /// The fields that are embedded unless a put chooses its own.
    pub(super) fn usual_fields(&self) -> Vec<Field> {
        match &self.embedded {
            Some(fields) => fields.to_vec(),
            None => Vec::from_iter(self.embedder.as_ref().map(|_| "".into())),
        }
    }

    async fn embed(&self, write: &mut Write, chosen: Option<Vec<Field>>) -> Result<(), StoreError> {
        let fields = chosen.unwrap_or_else(|| self.usual_fields());
        let texts = embed::texts(&write.value, &fields);
        if !texts.is_empty() {
            let embedder = self.embedder()?;
            write.vectors = embedder.embed(&texts).await?;
            write.origin = Some(
                embedder
                    .origin(&*self.backend, &write.namespace, &write.vectors[0], &fields)
                    .await,
            );
            embedder.note_own(write.version);
        }
        Ok(())
    }

    async fn closest(&self, search: &Search, text: String) -> Result<Vec<Item>, StoreError> {
        if search.after.is_some() {
            return Err(StoreError::Invalid(
                "a similarity search pages by `offset`, not by `after`".into(),
            ));
        }
        let embedder = self.embedder()?;
        let vector = embedder.embed(&[text]).await?.swap_remove(0);
        let (hits, samples) = futures_util::future::try_join(
            self.backend.search(search, Some(&vector)),
            self.backend.samples(&search.prefix, &vector),
        )
        .await?;
        match embedder
            .find_foreign(&*self.backend, &samples, &hits, &self.usual_fields())
            .await?
        {
            Some(item) => {
                let namespace = self.scope.leave(item.namespace.clone());
                Err(StoreError::OtherEmbedder {
                    namespace,
                    key: item.key.clone(),
                })
            }
            None => Ok(hits),
        }
    }
}

impl<B: StoreBackend> From<B> for Store {
    fn from(backend: B) -> Self {
        Self::new(backend)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store")
            .field("has_embedder", &self.embedder.is_some())
            .finish_non_exhaustive()
    }
}
