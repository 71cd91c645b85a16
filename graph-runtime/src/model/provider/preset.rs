//! The providers that are known by name.

use crate::model::ModelError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Protocol {
    Chat,
    Responses,
    Messages,
}

impl Protocol {
    pub fn feature(self) -> &'static str {
        if self == Protocol::Messages {
            "anthropic"
        } else {
            "openai"
        }
    }
}

/// Where a server departs from OpenAI's Chat Completions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dialect {
    Standard,
    /// Knows `max_tokens` only by that older name.
    Compatible,
    /// Also ignores a tool choice by name.
    Local,
    /// Refuses a forced tool choice while thinking.
    DashScope,
    /// Signs its tool calls, and takes none that is unsigned or opens the conversation.
    Gemini,
}

#[derive(Debug)]
#[cfg_attr(
    not(feature = "openai"),
    expect(dead_code, reason = "read by the clients that features add")
)]
pub(super) struct Preset {
    pub name: &'static str,
    pub protocol: Protocol,
    pub dialect: Dialect,
    pub base_url: Option<&'static str>,
    /// The variable through which the provider's own SDK takes another address.
    pub base_url_variable: Option<&'static str>,
    pub key_variable: Option<&'static str>,
}

impl Preset {
    const fn chat(name: &'static str, dialect: Dialect, base_url: &'static str) -> Self {
        let base_url = Some(base_url);
        Preset {
            name,
            protocol: Protocol::Chat,
            dialect,
            base_url,
            base_url_variable: None,
            key_variable: None,
        }
    }

    const fn keyed(self, variable: &'static str) -> Self {
        Preset {
            key_variable: Some(variable),
            ..self
        }
    }

    /// Splits `provider:model` at its first colon, since a model's name may hold more.
    pub fn parse(name: &str) -> Result<(&'static Preset, &str), ModelError> {
        let (provider, model) = name.split_once(':').unwrap_or((name, ""));
        match PRESETS.iter().find(|preset| preset.name == provider) {
            Some(preset) if !model.is_empty() => Ok((preset, model)),
            _ => Err(ModelError::Config(format!(
                "{name:?} does not name a model: write PROVIDER:MODEL, where PROVIDER is one of {}",
                PRESETS.each_ref().map(|preset| preset.name).join(", ")
            ))),
        }
    }
}

const OPENAI_CHAT: Preset = Preset {
    base_url_variable: Some("OPENAI_BASE_URL"),
    ..Preset::chat(
        "openai-chat",
        Dialect::Standard,
        "https://api.openai.com/v1",
    )
    .keyed("OPENAI_API_KEY")
};

static PRESETS: [Preset; 9] = [
    Preset {
        name: "openai",
        protocol: Protocol::Responses,
        ..OPENAI_CHAT
    },
    OPENAI_CHAT,
    Preset {
        name: "anthropic",
        protocol: Protocol::Messages,
        dialect: Dialect::Standard,
        base_url: Some("https://api.anthropic.com/v1"),
        base_url_variable: Some("ANTHROPIC_BASE_URL"),
        key_variable: Some("ANTHROPIC_API_KEY"),
    },
    Preset::chat(
        "huggingface",
        Dialect::Compatible,
        "https://router.huggingface.co/v1",
    )
    .keyed("HF_TOKEN"),
    Preset::chat(
        "dashscope",
        Dialect::DashScope,
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    )
    .keyed("DASHSCOPE_API_KEY"),
    Preset::chat(
        "gemini",
        Dialect::Gemini,
        "https://generativelanguage.googleapis.com/v1beta/openai",
    )
    .keyed("GEMINI_API_KEY"),
    Preset::chat("ollama", Dialect::Local, "http://localhost:11434/v1"),
    Preset::chat("llama.cpp", Dialect::Local, "http://localhost:8080/v1"),
    Preset {
        base_url: None,
        ..Preset::chat("compatible", Dialect::Compatible, "")
    },
];
