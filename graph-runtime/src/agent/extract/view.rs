//! A document as the model sees it, and the way back to the whole.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::fit::{Fitted, Stray, fit};
use super::hidden::Hidden;
use super::schema::unlisted;

#[derive(Clone)]
pub(super) struct View {
    /// What the schema lists. Nothing else is shown or patched.
    pub shown: Value,
    pub hidden: Hidden,
}

impl View {
    /// A document that the model wrote.
    pub fn new(shown: Value) -> Self {
        View {
            shown,
            hidden: Hidden::default(),
        }
    }

    pub fn of<T: DeserializeOwned>(schema: &Value, document: &Fitted<T>) -> Self {
        let mut paths = unlisted::<T>(schema, &document.json);
        paths.extend(document.strays.iter().map(Stray::path));
        let mut shown = document.json.clone();
        View {
            hidden: Hidden::take(&mut shown, "", &paths),
            shown,
        }
    }

    /// The whole document. The error is for the model.
    pub fn read<T: Serialize + DeserializeOwned>(
        &self,
        schema: &Value,
    ) -> Result<Fitted<T>, String> {
        let mut whole = self.shown.clone();
        let is_restored = self.hidden.restore(&mut whole);
        let fitted = fit::<T>(&whole)?;

        let mut paths = Vec::from_iter(unlisted::<T>(schema, &fitted.json));
        paths.extend(fitted.strays.iter().map(Stray::path));
        paths.retain(|path| self.shown.pointer(path).is_some());
        if !paths.is_empty() {
            paths.sort();
            paths.dedup();
            let paths = paths.join(", ");
            return Err(format!(
                "the schema has no {paths}; remove that, and use the schema's own names and values"
            ));
        }
        if is_restored && !fitted.has_other_names {
            return Ok(fitted);
        }
        // An alias may have reached a hidden field, or a default replaced the object around one.
        let mut whole = View::of(schema, &fitted).shown;
        self.hidden.restore(&mut whole);
        fit(&whole)
    }
}
