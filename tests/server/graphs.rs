//! A graph whose steps a test can hold up, count and make fail.

use crate::site::{Database, Site};
use graph_runtime::prelude::*;
use graph_runtime::server::{Caller, Refusal, Server};
use serde_json::Value;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::watch;

pub const SECRET: &str = "hunter2";

#[derive(State, Clone, Default, Serialize, Deserialize)]
#[state(validate = check)]
pub struct Job {
    /// One word for each step to take.
    todo: Vec<String>,
    #[reducer(append)]
    done: Vec<String>,
    scratch: String,
}

fn check(job: &Job) -> Result<()> {
    if job.todo.iter().any(String::is_empty) {
        Err("a word cannot be empty".into())
    } else {
        Ok(())
    }
}

/// What the test and the nodes share.
#[derive(Clone, Default)]
pub struct Bench {
    begun: watch::Sender<Vec<String>>,
    opened: watch::Sender<HashSet<String>>,
    callers: Arc<Mutex<Vec<Caller>>>,
}

impl Bench {
    /// The words whose steps have begun, in order.
    pub fn begun(&self) -> Vec<String> {
        self.begun.borrow().clone()
    }

    pub async fn reached(&self, word: &str, times: usize) {
        let mut begun = self.begun.subscribe();
        begun
            .wait_for(|words| words.iter().filter(|begun| *begun == word).count() >= times)
            .await
            .unwrap();
    }

    /// Lets the steps of a word that begins with `gate` end.
    pub fn open(&self, word: &str) {
        self.opened
            .send_modify(|opened| _ = opened.insert(word.into()));
    }

    /// Begins a gate, and waits until it is open.
    async fn pass(&self, word: &str) {
        self.begun.send_modify(|begun| begun.push(word.into()));
        self.opened
            .subscribe()
            .wait_for(|opened| opened.contains(word))
            .await
            .unwrap();
    }

    pub fn callers(&self) -> Vec<Caller> {
        self.callers.lock().unwrap().clone()
    }

    pub fn serve(&self, server: Server) -> Server {
        let bench = self.clone();
        server.graph("job", async move |caller: Caller| {
            #[derive(Deserialize)]
            struct Config {
                factory: Option<String>,
            }
            // The tests of memory would otherwise measure this list.
            if !caller.config().contains_key("bulk") {
                bench.callers.lock().unwrap().push(caller.clone());
            }
            match caller.config_as::<Config>()?.factory.as_deref() {
                Some(gate) if gate.starts_with("gate") => {
                    bench.pass(gate).await;
                    Ok(Worker::new(bench))
                }
                Some("fail") => Err(format!("the password {SECRET} was refused").into()),
                Some("panic") => panic!("{SECRET}"),
                _ => Ok(Worker::new(bench).with_step_limit(500)),
            }
        })
    }
}

async fn work(job: &Job, cx: &Context<Bench>) -> Result<Update![Job: todo, done, scratch]> {
    let mut word = job.todo[0].clone();
    cx.begun.send_modify(|begun| begun.push(word.clone()));
    cx.emit(json!({ "begun": word })).await;
    match &*word {
        gate if gate.starts_with("gate") => {
            _ = cx
                .opened
                .subscribe()
                .wait_for(|opened| opened.contains(gate))
                .await?
        }
        "ask" => word = cx.interrupt("Which word?").await?,
        "fail" => return Err(format!("the password {SECRET} was refused").into()),
        "panic" => panic!("{SECRET}"),
        "abort" => {
            tokio::time::sleep(Duration::from_millis(300)).await;
            std::process::abort()
        }
        "block" => std::thread::sleep(Duration::from_secs(600)),
        "nap" => tokio::time::sleep(Duration::from_millis(600)).await,
        "blink" => tokio::time::sleep(Duration::from_millis(5)).await,
        "refuse" => return Err(Refusal::forbidden("not on your plan").into()),
        "shout" => cx.emit("x".repeat(200_000)).await,
        "remember" => {
            _ = cx
                .store()?
                .put(["facts"], "last", &json!({ "after": job.done }))
                .await?
        }
        _ => {}
    }
    Ok(Job::update()
        .todo(job.todo[1..].to_vec())
        .done([word])
        .scratch(SECRET))
}

fn has_work(job: &Job) -> bool {
    !job.todo.is_empty()
}

graph! {
    pub Worker<Job, Bench> {
        input: [todo];
        output: [done];
        node work;
        START -> match has_work { true => work, false => END };
        work -> match has_work { true => work, false => END };
    }
}

graph! {
    /// Shows every key of the same state.
    pub Window<Job> {
        node look = pass;
        START -> look -> END;
    }
}

pub async fn start(database: &Database) -> (Site, Bench) {
    start_with(database, |server| server).await
}

pub async fn start_with(
    database: &Database,
    set_up: impl FnOnce(Server) -> Server,
) -> (Site, Bench) {
    let bench = Bench::default();
    (
        Site::start(set_up(bench.serve(database.server().await))).await,
        bench,
    )
}

pub fn memory() -> Database {
    Database::Memory(InMemory::new())
}

/// A request for a run that takes a step for each word, and makes its thread if need be.
pub fn job(words: &str) -> Value {
    let todo: Vec<_> = words.split_whitespace().collect();
    json!({ "assistant_id": "job", "input": { "todo": todo }, "if_not_exists": "create" })
}

/// A request for a run with no input.
pub fn go_on(options: Value) -> Value {
    with(json!({ "assistant_id": "job" }), options)
}

pub fn with(mut request: Value, options: Value) -> Value {
    request
        .as_object_mut()
        .unwrap()
        .extend(options.as_object().unwrap().clone());
    request
}

pub fn done(words: &str) -> Value {
    json!({ "done": words.split_whitespace().collect::<Vec<_>>() })
}

/// Starts a background run on the thread `t`, and returns its path.
pub async fn background(site: &Site, request: Value) -> String {
    format!(
        "/threads/t/runs/{}",
        site.post("/threads/t/runs", request).await["run_id"]
            .as_str()
            .unwrap()
    )
}
