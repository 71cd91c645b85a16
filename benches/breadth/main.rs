//! `cargo bench --bench breadth --features postgres -- [--python PATH] [--cap SECONDS] [--n N] [NAME..]`
//!
//! Times each feature through each interface, at a usual size and at ten times that, and prints a Markdown
//! table. Names choose workloads and interfaces. `benches/peers/README.md` describes both.

mod conversations;
mod drawing;
mod peer;
mod shapes;
mod sizes;
mod store;
mod table;
mod threads;
mod trial;

use anyhow::{Context, Result, bail};
use futures::future::BoxFuture;
use peer::Peer;
use trial::Trial;

pub struct Workload {
    name: &'static str,
    /// The usual size.
    n: usize,
    /// What `n` counts.
    unit: &'static str,
    interfaces: &'static [&'static [&'static str]],
    run: for<'a> fn(&'a mut Trial, usize) -> BoxFuture<'a, ()>,
}

const PLAIN: &[&str] = &["invoke"];
const STREAMS: &[&str] = &["tasks", "updates", "values"];
const BACKENDS: &[&str] = &["memory", "sqlite", "postgres"];

macro_rules! workloads {
    ($($module:ident::$name:ident, $n:literal $unit:literal, $($interfaces:expr),+;)*) => {
        const WORKLOADS: &[Workload] = &[$(Workload {
            name: stringify!($name),
            n: $n,
            unit: $unit,
            interfaces: &[$($interfaces),+],
            run: |trial, n| Box::pin($module::$name(trial, n)),
        }),*];
    };
}

workloads! {
    sizes::large_state, 1000 "KB", PLAIN, STREAMS, BACKENDS;
    sizes::edited_text, 100 "KB", PLAIN, BACKENDS;
    sizes::many_keys, 30 "keys", PLAIN, STREAMS, BACKENDS;
    sizes::custom_reducer, 100 "steps", PLAIN, STREAMS, BACKENDS;
    shapes::sent_tasks, 10_000 "tasks", PLAIN, STREAMS, BACKENDS;
    shapes::routers, 100 "tasks", PLAIN, STREAMS, &["custom"], BACKENDS;
    shapes::async_routers, 100 "tasks", PLAIN, &["memory"];
    shapes::nested, 5 "runs", PLAIN, STREAMS, &["subgraphs"], BACKENDS;
    conversations::tool_results, 100 "KB", PLAIN, STREAMS, BACKENDS;
    conversations::long_reply, 1000 "words", &["tokens"];
    conversations::trimming, 100 "steps", PLAIN, STREAMS, BACKENDS;
    threads::short_runs, 10 "runs", PLAIN, BACKENDS;
    threads::forks, 10 "forks", BACKENDS;
    threads::questions, 1000 "tasks", BACKENDS;
    threads::history, 100 "steps", BACKENDS;
    store::store_filter, 1000 "items", BACKENDS;
    store::store_similar, 1000 "items", BACKENDS;
    drawing::drawing, 20 "nodes", &["mermaid", "text", "svg", "dot"];
}

impl Workload {
    fn interfaces(&self) -> impl Iterator<Item = &'static str> {
        self.interfaces.iter().copied().flatten().copied()
    }
}

#[derive(Default)]
struct Options {
    python: Option<String>,
    cap: Option<f64>,
    n: Option<usize>,
    workloads: Vec<String>,
    interfaces: Vec<String>,
}

fn options(mut arguments: impl Iterator<Item = String>) -> Result<Options> {
    let mut options = Options::default();
    while let Some(argument) = arguments.next() {
        let mut value = || {
            arguments
                .next()
                .with_context(|| format!("{argument} needs a value"))
        };
        match &*argument {
            "--bench" => {}
            "--python" => options.python = Some(value()?),
            "--cap" => options.cap = Some(value()?.parse().context("--cap needs a number")?),
            "--n" => options.n = Some(value()?.parse().context("--n needs a number")?),
            name if WORKLOADS.iter().any(|workload| workload.name == name) => {
                options.workloads.push(argument)
            }
            name if WORKLOADS
                .iter()
                .flat_map(Workload::interfaces)
                .any(|known| known == name) =>
            {
                options.interfaces.push(argument)
            }
            _ => bail!("unknown workload or interface: {argument}"),
        }
    }
    Ok(options)
}

fn main() -> Result<()> {
    let options = options(std::env::args().skip(1))?;
    let runtime = tokio::runtime::Runtime::new()?;
    let mut peer = options
        .python
        .map(|python| Peer::start(&python, options.cap))
        .transpose()?;
    let has_postgres = std::env::var_os("GRAPH_TEST_POSTGRES").is_some();
    if !has_postgres {
        eprintln!("GRAPH_TEST_POSTGRES is not set, so the `postgres` rows are left out");
    }
    let is_chosen =
        |chosen: &[String], name: &str| chosen.is_empty() || chosen.iter().any(|one| one == name);

    println!("{}", table::HEAD);
    for workload in WORKLOADS
        .iter()
        .filter(|workload| is_chosen(&options.workloads, workload.name))
    {
        let sizes = options
            .n
            .map_or(vec![workload.n, 10 * workload.n], |n| vec![n]);
        let mut title = table::title(workload, &sizes);
        for interface in workload
            .interfaces()
            .filter(|name| is_chosen(&options.interfaces, name))
        {
            if interface == "postgres" && !has_postgres {
                continue;
            }
            // On a worker, as a server's request would be.
            let measure =
                |&n: &usize| runtime.block_on(runtime.spawn(Trial::median(workload, interface, n)));
            let ours = sizes.iter().map(measure).collect::<Result<Vec<_>, _>>()?;
            let theirs = peer
                .as_mut()
                .map(|peer| peer.measure(workload.name, interface, &sizes))
                .transpose()?;
            println!(
                "{}",
                table::row(
                    &std::mem::take(&mut title),
                    interface,
                    &ours,
                    &theirs.unwrap_or_default()
                )
            );
        }
    }
    Ok(())
}
