//! The parts that a message is made of.

use std::borrow::Cow;

use base64::Engine as _;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use smallvec::{SmallVec, smallvec};

use super::ToolCall;

/// One part of a message. A reply's blocks are in the order in which the model wrote them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Block {
    /// Plain text.
    Text(String),
    /// An image, from a user or a tool.
    Image(Image),
    /// What the model thought before it answered.
    Reasoning(Reasoning),
    /// The model's request to run a tool.
    ToolCall(ToolCall),
    /// Anything else that a provider sent and needs back.
    Provider(ProviderData),
}

impl Block {
    /// The text of a [`Block::Text`].
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Block::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// An image, by address or by value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Image {
    /// An address that the provider fetches.
    Url(String),
    /// The image itself.
    #[non_exhaustive]
    Data {
        /// Such as `image/png`.
        media_type: String,
        /// The file's bytes, in standard base64.
        base64: String,
    },
}

impl Image {
    /// An image at an address. A base64 `data:` URL becomes [`Image::Data`].
    pub fn from_url(url: impl Into<String>) -> Self {
        let url = url.into();
        match url
            .strip_prefix("data:")
            .and_then(|rest| rest.split_once(";base64,"))
        {
            Some((media_type, base64)) => Image::Data {
                media_type: media_type.into(),
                base64: base64.into(),
            },
            None => Image::Url(url),
        }
    }

    /// An image from the bytes of its file.
    pub fn from_bytes(media_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        let base64 = base64::engine::general_purpose::STANDARD.encode(bytes);
        Image::Data {
            media_type: media_type.into(),
            base64,
        }
    }
}

/// Writes the image's address, or a `data:` URL.
impl std::fmt::Display for Image {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Image::Url(url) => f.write_str(url),
            Image::Data { media_type, base64 } => write!(f, "data:{media_type};base64,{base64}"),
        }
    }
}

/// A model's reasoning. It is only ever sent back to the provider that wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reasoning {
    /// The readable part, which is empty when the provider hides it.
    pub text: String,
    /// The signed or encrypted form that the provider needs back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_data: Option<ProviderData>,
}

impl Reasoning {
    /// Reasoning that no provider needs back.
    pub fn new(text: impl Into<String>) -> Self {
        Reasoning {
            text: text.into(),
            provider_data: None,
        }
    }
}

/// JSON from a provider, kept as text so that it goes back unchanged, and to that provider alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProviderData {
    pub(crate) provider: Box<str>,
    pub(crate) json: Box<str>,
}

impl ProviderData {
    /// Keeps `json` for the provider of this name.
    pub fn new(provider: &str, json: &RawValue) -> Self {
        ProviderData {
            provider: provider.into(),
            json: json.get().into(),
        }
    }

    /// The JSON, if it came from the provider of this name.
    pub fn json_for(&self, provider: &str) -> Option<&RawValue> {
        (*self.provider == *provider).then(|| serde_json::from_str(&self.json).ok())?
    }
}

/// What a message's constructor accepts: a string, one block, or several.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Content(pub(super) SmallVec<[Block; 1]>);

macro_rules! one_block {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Block {
            fn from(value: $source) -> Self {
                Block::$variant(value.into())
            }
        }

        impl From<$source> for Content {
            fn from(value: $source) -> Self {
                Block::from(value).into()
            }
        }
    )*};
}

one_block!(&str => Text, &String => Text, String => Text, Cow<'_, str> => Text);
one_block!(Image => Image, Reasoning => Reasoning, ToolCall => ToolCall);

impl From<&Cow<'_, str>> for Content {
    fn from(text: &Cow<'_, str>) -> Self {
        Content::from(&**text)
    }
}

impl From<Block> for Content {
    fn from(block: Block) -> Self {
        Content(smallvec![block])
    }
}

impl From<Vec<Block>> for Content {
    fn from(blocks: Vec<Block>) -> Self {
        Content(blocks.into())
    }
}

impl<const N: usize> From<[Block; N]> for Content {
    fn from(blocks: [Block; N]) -> Self {
        blocks.into_iter().collect()
    }
}

impl<B: Into<Block>> FromIterator<B> for Content {
    fn from_iter<I: IntoIterator<Item = B>>(blocks: I) -> Self {
        Content(blocks.into_iter().map(Into::into).collect())
    }
}
