//! Extraction straight into a store.

use std::time::SystemTime;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::request::MAX_DOCUMENTS;
use super::workspace::{Capacity, ValidDocument};
use super::{Change, Document, ExtractError, Extractor};
use crate::model::Prompt;
use crate::store::{Item, Namespace, Put, Search, Store, StoreError};

/// How often an extraction starts over because another writer got there first.
const RESTARTS: u32 = 2;

impl<T: Serialize + DeserializeOwned + JsonSchema> Extractor<T> {
    /// Updates one item of a store, or creates it. Returns `None` if there is still nothing to record.
    ///
    /// If another writer changes the item meanwhile, the extraction starts over from that version.
    ///
    /// # Errors
    ///
    /// Those of [`update`](Self::update), and [`ExtractError::Store`] if the store fails or other writers keep
    /// changing the item.
    pub async fn update_item<'a>(
        &self,
        conversation: impl Into<Prompt<'a>>,
        store: &Store,
        namespace: impl Into<Namespace>,
        key: &str,
    ) -> Result<Option<T>, ExtractError> {
        let location = Location {
            store,
            namespace: namespace.into(),
            only_key: Some(key),
        };
        Ok(self
            .update_shelf(&conversation.into(), location)
            .await?
            .pop()
            .map(|document| document.value))
    }

    /// Updates the items of one namespace as a collection, with their keys as ids, and saves those that are
    /// new or changed. Namespaces below it are not touched.
    ///
    /// Nothing is written until every document is valid. Each is then a write of its own; if another writer
    /// has changed one meanwhile, the extraction starts over from what is stored.
    ///
    /// # Errors
    ///
    /// Those of [`update_item`](Self::update_item). If the store fails partway, the earlier writes stay.
    pub async fn update_items<'a>(
        &self,
        conversation: impl Into<Prompt<'a>>,
        store: &Store,
        namespace: impl Into<Namespace>,
    ) -> Result<Vec<Document<T>>, ExtractError> {
        let location = Location {
            store,
            namespace: namespace.into(),
            only_key: None,
        };
        self.update_shelf(&conversation.into(), location).await
    }

    async fn update_shelf(
        &self,
        conversation: &Prompt<'_>,
        location: Location<'_>,
    ) -> Result<Vec<Document<T>>, ExtractError> {
        let mut restarts = RESTARTS;
        loop {
            let items = location.load().await?;
            let capacity = match location.only_key {
                None => self.collection_capacity(),
                Some(_) if items.is_empty() => Capacity::AtMostOne,
                Some(_) => Capacity::None,
            };
            let entries = items
                .iter()
                .map(|item| ValidDocument::of(item.key.clone(), &item.value));
            let entries = entries.collect::<Result<_, _>>()?;
            let entries = self.revise(conversation, entries, capacity).await?;
            match location.save(&items, entries).await {
                Err(StoreError::Conflict { .. }) if restarts > 0 => restarts -= 1,
                saved => return Ok(saved?),
            }
        }
    }
}

/// Where the documents are kept.
struct Location<'a> {
    store: &'a Store,
    namespace: Namespace,
    only_key: Option<&'a str>,
}

impl Location<'_> {
    async fn load(&self) -> Result<Vec<Item>, StoreError> {
        if let Some(key) = self.only_key {
            return Ok(Vec::from_iter(self.store.get(&self.namespace, key).await?));
        }
        // A namespace's own items come before those below it. One past the limit shows that it is exceeded.
        let mut items = self
            .store
            .search(Search::under(&self.namespace).limit(MAX_DOCUMENTS + 1))
            .await?;
        items.retain(|item| item.namespace == self.namespace);
        Ok(items)
    }

    /// `entries` begins with one for each of `items`, in order.
    async fn save<T>(
        &self,
        items: &[Item],
        entries: Vec<ValidDocument<T>>,
    ) -> Result<Vec<Document<T>>, StoreError> {
        let mut documents = Vec::with_capacity(entries.len());
        for (index, entry) in entries.into_iter().enumerate() {
            if entry.change != Change::Unchanged {
                let put = items
                    .get(index)
                    .map_or_else(|| Put::new().if_absent(), in_place_of);
                self.store
                    .put_with(
                        &self.namespace,
                        self.only_key.unwrap_or(&entry.id),
                        &entry.content.json,
                        put,
                    )
                    .await?;
            }
            documents.push(entry.into_document());
        }
        Ok(documents)
    }
}

fn in_place_of(item: &Item) -> Put {
    let put = Put::new().if_version(item.version);
    match item.expires_at {
        Some(expiry) => {
            put.expires_in(expiry.duration_since(SystemTime::now()).unwrap_or_default())
        }
        None => put,
    }
}
