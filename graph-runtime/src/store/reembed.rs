//! Moving stored items to another embedding model.

use std::time::SystemTime;

use super::{Item, Namespace, Put, Search, Store, StoreError, embed, origin};

impl Store {
    /// Embeds the items under `prefix` again, with this store's embedder, and returns how many there were. Call
    /// it after a change of model. It is safe to repeat, and to run beside other writers.
    ///
    /// Each item is put again, with its value, its expiry and its choice of fields. One that does not record
    /// that choice gets the store's, or is embedded whole if it lacks those fields. An item that has no
    /// embedding gets none.
    ///
    /// # Errors
    ///
    /// [`StoreError::NoEmbedder`] if the store has none. If the embedder or the backend fails partway, the
    /// items so far keep their new vectors, so call it again.
    pub async fn reembed(&self, prefix: impl Into<Namespace>) -> Result<usize, StoreError> {
        self.embedder()?;
        let mut count = 0;
        // Listed first, since a backend may not tell which items are embedded once it has vectors of two lengths.
        for (namespace, key) in self.embedded_under(prefix.into()).await? {
            let Some(item) = self.backend.get(&namespace, &key).await? else {
                continue;
            };
            let item = self.scope.leave_item(item);
            match self
                .put_with(&item.namespace, &key, &item.value, self.again(&item))
                .await
            {
                Ok(_) => count += 1,
                Err(StoreError::Conflict { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(count)
    }

    async fn embedded_under(
        &self,
        prefix: Namespace,
    ) -> Result<Vec<(Namespace, String)>, StoreError> {
        let mut search = self.scope.enter_search(Search::under(prefix))?;
        let mut embedded = Vec::new();
        loop {
            let page = self.backend.search(&search, None).await?;
            let Some(last) = page.last() else {
                return Ok(embedded);
            };
            search = search.after(last);
            for item in page {
                if item.origin.is_some() || self.has_vectors(&item).await? {
                    embedded.push((item.namespace, item.key));
                }
            }
        }
    }

    async fn has_vectors(&self, item: &Item) -> Result<bool, StoreError> {
        let score = match self.backend.similarity(item, &[1.0]).await {
            Err(StoreError::Dimensions { stored, .. }) => {
                self.backend.similarity(item, &embed::oblique(stored)).await
            }
            score => score,
        };
        Ok(score?.is_some())
    }

    fn again(&self, item: &Item) -> Put {
        let has_usual_fields = !embed::texts(&item.value, &self.usual_fields()).is_empty();
        Put {
            embedded: origin::embedded_fields(item)
                .or_else(|| (!has_usual_fields).then(|| vec!["".into()])),
            lifetime: item
                .expires_at
                .map(|expiry| expiry.duration_since(SystemTime::now()).unwrap_or_default()),
            ..Put::new().if_version(item.version)
        }
    }
}
