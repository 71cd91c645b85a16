//! The graphs that the workers have.

use crate::witness::Sighting;
use graph_runtime::TokenKind;
use graph_runtime::model::{ChatModel, ModelError, Request, Tokens};
use graph_runtime::prelude::*;
use graph_runtime::server::Caller;
use graph_runtime::temporal::Host;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

#[derive(State, Clone, Default, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// Starts the label of each task.
    pub name: String,
    pub plan: Plan,
    /// A file that `second` waits for.
    pub gate: Option<PathBuf>,
    pub text: String,
    pub count_to: u32,
    #[reducer(append)]
    pub log: Vec<String>,
    /// The attempt that wrote each line of the log.
    #[reducer(append)]
    pub attempts: Vec<u64>,
    #[reducer(sum)]
    pub total: u32,
    #[reducer(messages)]
    pub messages: Vec<Message>,
}

/// What `second` does.
#[derive(Clone, Copy, Default, Debug, PartialEq, Serialize, Deserialize)]
pub enum Plan {
    #[default]
    Pass,
    Ask,
    Fail,
    FailForGood,
    Panic,
    Overflow,
    KillWorker,
    NameCaller,
}

pub type Report = Arc<dyn Fn(Sighting) + Send + Sync>;

pub struct Deps {
    report: Report,
    attempt: u64,
    caller: String,
}

impl Deps {
    pub fn new(report: Report, caller: String) -> Self {
        Self {
            report,
            attempt: UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64,
            caller,
        }
    }

    pub fn report(&self, label: String) {
        (self.report)(Sighting {
            label,
            attempt: self.attempt,
            process: std::process::id(),
        });
    }

    pub fn silent() -> Self {
        Self::new(Arc::new(drop), String::new())
    }
}

type Logged = Update![Job: log, attempts, total, text, messages];

/// Tells the witness that a task has started, and gives the update that records it.
macro_rules! begin {
    ($job:ident, $cx:ident) => {{
        let task = $cx.task();
        let label = match task.index {
            0 => format!("{} {}", $job.name, task.node),
            index => format!("{} {} {index}", $job.name, task.node),
        };
        $cx.report(label.clone());
        Job::update().log([label]).attempts([$cx.attempt])
    }};
}

fn mark(job: &Job, cx: &Context<Deps>) -> Update![Job: log, attempts] {
    begin!(job, cx)
}

async fn pass(gate: &Option<PathBuf>) {
    while gate.as_ref().is_some_and(|gate| !gate.exists()) {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

async fn second(job: &Job, cx: &Context<Deps>) -> Result<Logged> {
    let update: Logged = begin!(job, cx);
    pass(&job.gate).await;
    match job.plan {
        Plan::Pass => Ok(update),
        Plan::Ask => Ok(update.text(cx.interrupt::<String>("Which?").await?)),
        Plan::Fail => Err(anyhow::anyhow!("no route")
            .context("the supplier is down")
            .into()),
        Plan::FailForGood => Err(Error::fatal("no such account")),
        Plan::Panic => panic!("out of cheese"),
        Plan::Overflow => Ok(update.total(u32::MAX).total(1)),
        Plan::KillWorker => std::process::exit(1),
        Plan::NameCaller => Ok(update.text(cx.caller.clone())),
    }
}

graph! { pub Steps<Job, Deps> {
    node first = mark, third = mark;
    #[retry(attempts = 3, backoff = 1ms)]
    node second;
    START -> first -> second -> third -> END;
} }

graph! { pub Nested<Job, Deps> {
    node inner = graph Steps;
    START -> inner -> END;
} }

fn count(_: &Job) -> Update![Job: total] {
    Job::update().total(1)
}

graph! { pub Counter<Job, Deps> {
    node count;
    START -> count;
    count -> match |job| job.total < job.count_to { true => count, false => END };
} }

async fn linger() {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(20..120))).await;
}

async fn slow(job: &Job, cx: &Context<Deps>) -> Update![Job: log, attempts] {
    let update = begin!(job, cx);
    linger().await;
    update
}

async fn pick(_item: u8, job: &Job, cx: &Context<Deps>) -> Update![Job: log, attempts] {
    slow(job, cx).await
}

async fn approve(
    job: &Job,
    cx: &Context<Deps>,
) -> Result<Update![Job: log, attempts, total, text]> {
    let answer: String = cx.interrupt(job.total).await?;
    let update = begin!(job, cx);
    linger().await;
    Ok(update.total(1).text(answer))
}

graph! { pub Orders<Job, Deps> {
    node plan = slow, pick, approve, ship = slow;
    START -> plan -> send(|_| [1u8, 2, 3]) -> pick -> approve -> ship -> END;
} }

async fn tick(job: &Job, cx: &Context<Deps>) -> Update![Job: log, attempts] {
    let update = begin!(job, cx);
    while job.gate.as_ref().is_some_and(|gate| !gate.exists()) {
        cx.emit("tick").await;
        linger().await;
    }
    update
}

graph! { pub Ticker<Job, Deps> {
    node tick;
    START -> tick -> END;
} }

pub const WORDS: [&str; 4] = ["one ", "two ", "three ", "four"];

/// Says half of its words, and the rest once its gate is open.
struct Halting(Option<PathBuf>);

#[async_trait::async_trait]
impl ChatModel for Halting {
    async fn reply(&self, _: &Request<'_>, tokens: &Tokens) -> Result<Message, ModelError> {
        for (index, word) in WORDS.into_iter().enumerate() {
            if index == 2 {
                pass(&self.0).await;
            }
            tokens.send(TokenKind::Text, word).await;
        }
        Ok(Message::assistant(WORDS.concat()))
    }
}

async fn greet(job: &Job, cx: &Context<Deps>) -> Result<Update![Job: log, attempts, messages]> {
    Ok(begin!(job, cx).messages([Model::new(Halting(None)).invoke("greet").await?]))
}

async fn speak(job: &Job, cx: &Context<Deps>) -> Result<Logged> {
    let update: Logged = begin!(job, cx);
    Ok(update.messages([Model::new(Halting(job.gate.clone()))
        .invoke("count")
        .await?]))
}

graph! { pub Talk<Job, Deps> {
    node greet, aside = greet, speak;
    START -> greet -> [aside, speak] -> END;
} }

/// Fails if the config has `broken`, and waits if it has a `gate`.
async fn deps(report: Report, caller: Caller) -> Result<Deps> {
    let config = caller.config();
    let deps = Deps::new(report, format!("{:?} {}", caller.identity(), json!(config)));
    if let Some(gate) = config.get("gate").and_then(|gate| gate.as_str()) {
        deps.report("factory".into());
        pass(&Some(gate.into())).await;
    }
    if config.contains_key("broken") {
        Err("the key is missing".into())
    } else {
        Ok(deps)
    }
}

pub fn add_to<H: Host>(host: H, report: Report) -> H {
    let [steps, nested, counter, orders, ticker, talk] = std::array::from_fn(|_| report.clone());
    host.graph("steps", async move |caller| {
        Ok(Steps::new(deps(steps, caller).await?))
    })
    .graph("nested", async move |caller| {
        Ok(Nested::new(deps(nested, caller).await?))
    })
    .graph("counter", async move |caller| {
        Ok(Counter::new(deps(counter, caller).await?).with_step_limit(10_000))
    })
    .graph("orders", async move |caller| {
        Ok(Orders::new(deps(orders, caller).await?))
    })
    .graph("ticker", async move |caller| {
        Ok(Ticker::new(deps(ticker, caller).await?))
    })
    .graph("talk", async move |caller| {
        Ok(Talk::new(deps(talk, caller).await?))
    })
}
