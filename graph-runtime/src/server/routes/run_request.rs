//! The body of a request for a run.

use super::authenticated::Authenticated;
use super::body::Unsupported;
use super::checkpoint::{Checkpoint, chosen, configured};
use crate::checkpoint::Metadata;
use crate::server::graphs::Hosted;
use crate::server::runs::{Action, Json, RunInfo, RunSpec, Strategy};
use crate::server::wire::Modes;
use crate::server::{Caller, Refusal};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

const MAX_METADATA_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RunRequest {
    pub assistant_id: String,
    input: Option<Box<RawValue>>,
    command: Option<Command>,
    config: Option<Box<Config>>,
    context: Option<Metadata>,
    metadata: Option<Metadata>,
    checkpoint: Option<Checkpoint>,
    checkpoint_id: Option<String>,
    interrupt_before: Option<Names>,
    interrupt_after: Option<Names>,
    stream_mode: Option<Names>,
    stream_subgraphs: Option<bool>,
    stream_resumable: Option<bool>,
    durability: Option<Durability>,
    checkpoint_during: Option<bool>,
    strict_resume: Option<bool>,
    multitask_strategy: Option<Strategy>,
    if_not_exists: Option<IfNotExists>,
    on_disconnect: Option<OnDisconnect>,
    on_completion: Option<OnCompletion>,
    after_seconds: Option<f64>,
    #[serde(rename = "webhook")]
    _webhook: Option<Unsupported>,
    #[serde(rename = "feedback_keys")]
    _feedback_keys: Option<Unsupported>,
    #[serde(rename = "langsmith_tracer")]
    _langsmith_tracer: Option<Unsupported>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Command {
    update: Option<Box<RawValue>>,
    resume: Option<Value>,
    goto: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    configurable: Option<Metadata>,
    recursion_limit: Option<u64>,
    metadata: Option<Metadata>,
    tags: Option<Vec<String>>,
}

/// One name, or a list of them.
struct Names(Vec<String>);

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a name or a list of names")]
        enum Written {
            One(String),
            Many(Vec<String>),
        }
        Ok(Self(match Written::deserialize(from)? {
            Written::One(name) => vec![name],
            Written::Many(names) => names,
        }))
    }
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Durability {
    Sync,
    /// Saved as `Sync` is, which promises more.
    Async,
    Exit,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum IfNotExists {
    Create,
    Reject,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum OnDisconnect {
    Cancel,
    Continue,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum OnCompletion {
    Delete,
    Keep,
}

/// How the caller takes the run's result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ResponseMode {
    Background,
    Stream,
    Wait,
}

/// A request, divided between the log and the route.
pub(super) struct Plan {
    pub spec: RunSpec,
    pub info: RunInfo,
    pub modes: Modes,
    pub creates_thread: bool,
    pub cancels_on_disconnect: bool,
}

impl RunRequest {
    pub fn plan(
        self,
        auth: &Authenticated,
        graph: &dyn Hosted,
        response_mode: ResponseMode,
        has_thread: bool,
    ) -> Result<Plan, Refusal> {
        let deletes_thread = self.deletes_thread(response_mode, has_thread)?;
        let cancels_on_disconnect = self.on_disconnect == Some(OnDisconnect::Cancel);
        if response_mode == ResponseMode::Background && cancels_on_disconnect {
            return Err(Refusal::invalid(
                "on_disconnect: a background run has no connection to lose",
            ));
        }
        if self.after_seconds.is_some_and(|delay| delay != 0.0) {
            return Err(Refusal::unsupported("a delay (`after_seconds`)"));
        }
        if self.strict_resume == Some(false) {
            return Err(Refusal::unsupported(
                "ignoring a stray answer (`strict_resume: false`)",
            ));
        }
        let Config {
            configurable,
            recursion_limit,
            metadata: config_metadata,
            tags,
        } = self.config.map(|config| *config).unwrap_or_default();
        let mut config = configurable.unwrap_or_default();
        let in_config = configured(&config)?;
        config.extend(self.context.into_iter().flatten());
        let nodes = |names: Option<Names>| match names.map(|names| names.0).unwrap_or_default() {
            names if names == ["*"] => graph.node_names(),
            names => names,
        };
        let mut modes = self
            .stream_mode
            .map_or(Ok(None), |names| stream_modes(&names.0))?
            .unwrap_or(Modes::VALUES);
        if self.stream_subgraphs == Some(true) {
            modes |= Modes::SUBGRAPHS;
        }
        let asks_for_exit = self
            .durability
            .map(|asked| asked == Durability::Exit)
            .or(self.checkpoint_during.map(|during| !during));
        // Nobody reads a thread that is known only to a caller who waits, unless the run is taken up after a crash.
        let steps_are_of_no_use = deletes_thread
            && response_mode != ResponseMode::Background
            && !auth.app.storage.runs.is_durable();
        let spec = RunSpec {
            graph: graph.name().clone(),
            caller: Caller {
                identity: auth.identity.clone(),
                config: config.into(),
            },
            action: action(self.input, self.command)?,
            at: chosen(self.checkpoint, self.checkpoint_id)?.or(in_config),
            pause_before: nodes(self.interrupt_before),
            pause_after: nodes(self.interrupt_after),
            saves_on_exit: asks_for_exit.unwrap_or(steps_are_of_no_use),
            step_limit: recursion_limit,
            exposure: auth.app.exposure,
            binds_thread: false,
            is_awaited: response_mode == ResponseMode::Wait,
            deletes_thread,
            kept: (self.stream_resumable == Some(true)).then_some(modes),
            is_restricted: !auth.is_operator,
            seen: None,
        };
        if !spec.pause_before.is_empty() || !spec.pause_after.is_empty() {
            auth.require_operator("set breakpoints (`interrupt_before`, `interrupt_after`)")?;
        }
        let info = RunInfo {
            graph: graph.name().clone(),
            strategy: self.multitask_strategy.unwrap_or_default(),
            modes: Some(modes),
            metadata: config_metadata
                .into_iter()
                .chain(self.metadata)
                .flatten()
                .collect(),
            tags: tags.unwrap_or_default(),
            queue: auth.app.runner.queue(),
            is_resumable: spec.kept.is_some(),
            answers: None,
        };
        Ok(Plan {
            spec,
            info,
            modes,
            creates_thread: !has_thread || self.if_not_exists == Some(IfNotExists::Create),
            cancels_on_disconnect,
        })
    }

    fn deletes_thread(
        &self,
        response_mode: ResponseMode,
        has_thread: bool,
    ) -> Result<bool, Refusal> {
        let deletes = match (has_thread, self.on_completion) {
            (true, Some(OnCompletion::Delete)) => {
                return Err(Refusal::invalid(
                    "on_completion: only a run without a thread can delete it",
                ));
            }
            (true, _) | (false, Some(OnCompletion::Keep)) => false,
            // A background run's result could not be fetched from a thread that was gone.
            (false, asked) => asked.is_some() || response_mode != ResponseMode::Background,
        };
        if deletes && self.stream_resumable == Some(true) {
            return Err(Refusal::invalid(
                "stream_resumable: the run's thread is deleted when it ends; give it one, or `on_completion: \"keep\"`",
            ));
        }
        Ok(deletes)
    }
}

impl Plan {
    pub fn encoded_info(&self) -> Result<bytes::Bytes, Refusal> {
        match self.info.encode()? {
            info if info.len() <= MAX_METADATA_BYTES => Ok(info),
            _ => Err(Refusal::invalid(format_args!(
                "a run's metadata and tags take at most {MAX_METADATA_BYTES} bytes"
            ))),
        }
    }
}

fn action(input: Option<Box<RawValue>>, command: Option<Command>) -> Result<Action, Refusal> {
    let Some(Command {
        update,
        resume,
        goto,
    }) = command
    else {
        return Ok(input.map_or(
            Action::Continue {
                update: None,
                resume: None,
            },
            |input| Action::Input(Json(input)),
        ));
    };
    // Front ends send `{}` beside a command.
    if input.is_some_and(|input| {
        !serde_json::from_str::<Metadata>(input.get()).is_ok_and(|keys| keys.is_empty())
    }) {
        return Err(Refusal::invalid(
            "a run takes `input` or `command`, not both; `command.update` edits the state",
        ));
    }
    let update = update.map(Json);
    let is_end =
        |goto: &Value| goto == "__end__" || goto.as_array().is_some_and(|all| all == &["__end__"]);
    match goto.filter(|goto| goto.as_array().is_none_or(|all| !all.is_empty())) {
        None => Ok(Action::Continue { update, resume }),
        Some(goto) if is_end(&goto) && resume.is_none() => Ok(Action::End { update }),
        Some(_) => Err(Refusal::invalid(
            "command.goto: a run follows the edges that the compiler checked, so only `__end__` alone is \
             supported; update the state with `as_node` to reroute a thread",
        )),
    }
}

/// `None` if there are no names.
pub(super) fn stream_modes(names: &[String]) -> Result<Option<Modes>, Refusal> {
    names.iter().try_fold(None, |modes: Option<Modes>, name| match Modes::parse(name) {
        Some(mode) => Ok(Some(modes.unwrap_or_default() | mode)),
        None => Err(Refusal::invalid(format_args!(
            "stream_mode: `{name}` is not supported; this server has `values`, `updates`, `messages-tuple`, \
             `custom` and `tasks`"
        ))),
    })
}
