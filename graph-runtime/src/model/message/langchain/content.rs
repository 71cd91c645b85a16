//! The `content` of a message: a string, or a list of blocks.

use std::fmt;

use serde::de::{self, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::model::{Block, Content, Image, ProviderData, Reasoning, ToolCall};

/// The provider of the blocks that have no [`Block`] of their own. They go back to clients as they came.
const CLIENT: &str = "langchain";

/// Whether the block is sent in `content`.
pub(super) fn is_content(block: &Block) -> bool {
    match block {
        Block::Text(_) | Block::Image(_) => true,
        Block::Provider(data) => &*data.provider == CLIENT,
        Block::Reasoning(_) | Block::ToolCall(_) => false,
    }
}

pub(super) struct Sent<'a>(pub &'a [Block]);

impl Serialize for Sent<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let blocks = self.0.iter().filter(|block| is_content(block));
        let mut first_two = blocks.clone();
        match (first_two.next(), first_two.next()) {
            (None, _) => serializer.serialize_str(""),
            (Some(Block::Text(text)), None) => serializer.serialize_str(text),
            _ => serializer.collect_seq(blocks.map(SentBlock)),
        }
    }
}

struct SentBlock<'a>(&'a Block);

impl Serialize for SentBlock<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Address<'a> {
            url: fmt::Arguments<'a>,
        }

        if let Block::Provider(data) = self.0 {
            return data.json_for(CLIENT).serialize(serializer);
        }
        let mut map = serializer.serialize_map(Some(2))?;
        if let Block::Image(image) = self.0 {
            map.serialize_entry("type", "image_url")?;
            map.serialize_entry(
                "image_url",
                &Address {
                    url: format_args!("{image}"),
                },
            )?;
        } else {
            map.serialize_entry("type", "text")?;
            map.serialize_entry("text", &self.0.as_text())?;
        }
        map.end()
    }
}

pub(super) struct Received(pub Content);

impl<'de> Deserialize<'de> for Received {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor).map(Received)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a list of content blocks")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Content, E> {
        Ok("".into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Content, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut blocks: A) -> Result<Content, A::Error> {
        let blocks = std::iter::from_fn(|| blocks.next_element::<ReceivedBlock>().transpose());
        blocks.map(|block| Ok(block?.0)).collect()
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct ReceivedBlock(Block);

impl TryFrom<Value> for ReceivedBlock {
    type Error = String;

    fn try_from(block: Value) -> Result<Self, String> {
        if let Value::String(text) = block {
            return Ok(Self(text.into()));
        }
        let kind = block["type"]
            .as_str()
            .ok_or("a content block is a string, or an object with a `type`")?;
        let needed = |places: &[&str]| {
            let lacking = || {
                format!(
                    "a block of type `{kind}` needs the string `{}`",
                    &places[0][1..]
                )
            };
            text_at(&block, places).ok_or_else(lacking)
        };
        let is_picture =
            || media_type(&block).is_some_and(|media_type| media_type.starts_with("image/"));
        Ok(Self(match kind {
            "text" | "input_text" | "output_text" => needed(&["/text"])?.into(),
            "text-plain" | "file" if block["text"].is_string() => needed(&["/text"])?.into(),
            "image" | "image_url" | "input_image" => image(&block)?.into(),
            "file" if is_picture() => image(&block)?.into(),
            "reasoning" | "thinking" => {
                Reasoning::new(text_at(&block, &["/reasoning", "/thinking"]).unwrap_or_default())
                    .into()
            }
            "tool_call" | "tool_use" => {
                let arguments = block.get("args").or(block.get("input"));
                let call = ToolCall::new(needed(&["/name"])?, arguments_text(arguments));
                with_given_id(call, block["id"].as_str()).into()
            }
            _ => Block::Provider(ProviderData {
                provider: CLIENT.into(),
                json: block.to_string().into(),
            }),
        }))
    }
}

pub(super) fn arguments_text(arguments: Option<&Value>) -> String {
    match arguments {
        None | Some(Value::Null) => "{}".into(),
        Some(Value::String(text)) => text.clone(),
        Some(object) => object.to_string(),
    }
}

pub(super) fn with_given_id(call: ToolCall, id: Option<&str>) -> ToolCall {
    match id {
        None | Some("") => call,
        Some(id) => call.with_id(id),
    }
}

/// The first string at any of these JSON Pointers.
fn text_at<'a>(block: &'a Value, places: &[&str]) -> Option<&'a str> {
    places
        .iter()
        .find_map(|place| block.pointer(place)?.as_str())
}

fn media_type(block: &Value) -> Option<&str> {
    text_at(block, &["/mime_type", "/mimeType", "/source/media_type"])
}

/// LangChain's two generations of blocks, in Python's and JavaScript's spelling, then OpenAI's and Anthropic's.
fn image(block: &Value) -> Result<Image, &'static str> {
    if let Some(url) = text_at(
        block,
        &["/url", "/image_url", "/image_url/url", "/source/url"],
    ) {
        return Ok(Image::from_url(url));
    }
    match (
        media_type(block),
        text_at(block, &["/base64", "/data", "/source/data"]),
    ) {
        (Some(media_type), Some(data)) => Ok(Image::Data {
            media_type: media_type.into(),
            base64: data.into(),
        }),
        _ => Err("an image needs a `url`, or `base64` and a `mime_type`"),
    }
}
