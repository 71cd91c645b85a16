//! `cargo bench --bench workloads -- [--system NAME] [--n N] [WORKLOAD..]`
//!
//! Prints one line of JSON for each case. `benches/peers/README.md` describes them.

mod agent;
mod agent_tools;
mod features;
mod parallel;
#[cfg(feature = "providers")]
mod providers;
mod steps;
mod storage;
mod timer;

use futures::future::BoxFuture;
use std::process::{Command, ExitCode};
use timer::Timer;

pub struct Case {
    /// `graph-runtime`, or `plain` for a hand-written limit, with `+option` for a variant.
    pub system: &'static str,
    pub workload: &'static str,
    pub sizes: &'static [usize],
    pub run: for<'a> fn(&'a mut Timer, usize) -> BoxFuture<'a, ()>,
}

/// A table of cases. Each names an `async fn(&mut Timer, usize)`, and any further arguments for it.
#[macro_export]
macro_rules! cases {
    ($($(#[$condition:meta])* $system:literal $workload:literal $sizes:tt => $run:ident $(($($argument:expr),*))?;)*) => {
        pub const CASES: &[$crate::Case] = &[$(
            $(#[$condition])*
            $crate::Case {
                system: $system,
                workload: $workload,
                sizes: &$sizes,
                run: |timer, n| Box::pin($run(timer, n $($(, $argument)*)?)),
            },
        )*];
    };
}

const TABLES: &[&[Case]] = &[
    steps::CASES,
    parallel::CASES,
    agent::CASES,
    agent_tools::CASES,
    storage::CASES,
    features::CASES,
    #[cfg(feature = "providers")]
    providers::CASES,
];

fn main() -> ExitCode {
    let chosen = match choose(std::env::args().skip(1)) {
        Ok(chosen) => chosen,
        Err(problem) => {
            eprintln!("{problem}");
            return ExitCode::FAILURE;
        }
    };
    if let [(case, n)] = chosen[..] {
        let runtime = tokio::runtime::Runtime::new().expect("tokio starts");
        let measuring = runtime.spawn(async move {
            let mut timer = Timer::new();
            (case.run)(&mut timer, n).await;
            timer.print(case.system, case.workload, n);
        });
        return if runtime.block_on(measuring).is_ok() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        };
    }
    // A process for each case, so that its peak memory is its own.
    let program = std::env::current_exe().expect("the benchmark knows its own path");
    let failures = chosen.iter().filter(|(case, n)| {
        let status = Command::new(&program)
            .args([
                "--system",
                case.system,
                "--n",
                &n.to_string(),
                case.workload,
            ])
            .status();
        !status.is_ok_and(|status| status.success())
    });
    if failures.count() == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn choose(
    mut arguments: impl Iterator<Item = String>,
) -> Result<Vec<(&'static Case, usize)>, String> {
    let cases = || TABLES.iter().copied().flatten();
    let (mut system, mut size, mut workloads) = (None, None, Vec::new());
    while let Some(argument) = arguments.next() {
        match &*argument {
            "--bench" => {}
            "--system" => system = Some(arguments.next().ok_or("--system needs a name")?),
            "--n" => {
                size = Some(
                    arguments
                        .next()
                        .and_then(|n| n.parse().ok())
                        .ok_or("--n needs a number")?,
                )
            }
            _ if cases().any(|case| case.workload == argument) => workloads.push(argument),
            _ => return Err(format!("unknown workload: {argument}")),
        }
    }
    let wanted = cases().filter(|case| system.as_ref().is_none_or(|system| system == case.system));
    let wanted = wanted
        .filter(|case| workloads.is_empty() || workloads.iter().any(|name| name == case.workload));
    let sizes = |case: &'static Case| {
        size.map_or(case.sizes.to_vec(), |n| vec![n])
            .into_iter()
            .map(move |n| (case, n))
    };
    Some(wanted.flat_map(sizes).collect::<Vec<_>>())
        .filter(|chosen| !chosen.is_empty())
        .ok_or("no case matches".into())
}
