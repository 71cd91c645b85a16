//! A tool's result, in blocks that every provider takes.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

use crate::model::{Block, Image};

/// An image that a provider refuses would stay in the history, and fail every later request.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_IMAGE_BASE64: usize = 5 << 20;

pub(super) fn blocks(result: CallToolResult) -> Vec<Block> {
    // The protocol asks a server to repeat structured content as text.
    let has_text = result
        .content
        .iter()
        .any(|block| matches!(block, ContentBlock::Text(text) if !text.text.is_empty()));
    let structured = result
        .structured_content
        .filter(|_| !has_text)
        .map(|json| json.to_string().into());
    let mut blocks: Vec<Block> = Vec::new();
    for block in result.content.into_iter().map(block).chain(structured) {
        match (blocks.last_mut(), block) {
            (_, Block::Text(text)) if text.is_empty() => {}
            (Some(Block::Text(earlier)), Block::Text(text)) => earlier.extend(["\n", &text]),
            (_, block) => blocks.push(block),
        }
    }
    if blocks.is_empty() {
        blocks.push("(no output)".into());
    }
    blocks
}

fn block(block: ContentBlock) -> Block {
    let unknown = || "[Left out: content of an unknown kind]".into();
    match block {
        ContentBlock::Text(text) => text.text.into(),
        ContentBlock::Image(image) => binary(image.mime_type, image.data),
        ContentBlock::Audio(audio) => binary(audio.mime_type, audio.data),
        ContentBlock::ResourceLink(link) => {
            format!("[Resource {}: {}]", link.name, link.uri).into()
        }
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => {
                format!("[Resource {uri}]\n{text}").into()
            }
            ResourceContents::BlobResourceContents {
                mime_type, blob, ..
            } => binary(mime_type.unwrap_or_else(|| "binary data".into()), blob),
            _ => unknown(),
        },
        _ => unknown(),
    }
}

fn binary(media_type: String, base64: String) -> Block {
    if IMAGE_TYPES.contains(&media_type.as_str()) && (1..=MAX_IMAGE_BASE64).contains(&base64.len())
    {
        return Image::Data { media_type, base64 }.into();
    }
    format!(
        "[Left out: about {} bytes of {media_type}]",
        base64.len() / 4 * 3
    )
    .into()
}
