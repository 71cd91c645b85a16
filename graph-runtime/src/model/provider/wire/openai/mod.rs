//! OpenAI's protocols, which many other servers speak too.

mod chat;
mod embeddings;
mod responses;
mod shapes;

pub(super) use chat::Chat;
pub use embeddings::Embeddings;
pub(super) use responses::Responses;
