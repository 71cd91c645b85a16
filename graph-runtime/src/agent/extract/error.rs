use crate::model::ModelError;
use crate::store::StoreError;

/// Why an extraction gave no documents.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExtractError {
    /// The model gave no reply.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The store could not be read or written, or other writers kept changing the documents.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The model's work was still invalid after the allowed repairs.
    #[error("the model did not produce valid documents: {}", problems.join("; "))]
    #[non_exhaustive]
    Unrepaired {
        /// What was wrong in the end.
        problems: Vec<String>,
    },
    /// The conversation or the existing documents cannot be used. The model was not asked.
    #[error("{0}")]
    Invalid(String),
}
