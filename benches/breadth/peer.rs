//! LangGraph's side: one Python process that answers a line for each case.

use anyhow::{Context, Result, bail};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

const SCRIPT: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/benches/peers/langgraph_breadth.py"
);
const CAP_SECONDS: f64 = 2.0;

#[derive(Clone, Copy)]
pub enum Timing {
    Took(f64),
    /// It was stopped after this long.
    Over(f64),
}

pub struct Peer {
    process: Child,
    answers: BufReader<ChildStdout>,
    cap: f64,
}

impl Peer {
    pub fn start(python: &str, cap: Option<f64>) -> Result<Self> {
        let cap = cap.unwrap_or(CAP_SECONDS);
        let mut process = Command::new(python)
            .args([SCRIPT, &cap.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("could not start {python}"))?;
        let answers = BufReader::new(process.stdout.take().expect("it is piped"));
        let mut peer = Self {
            process,
            answers,
            cap,
        };
        // Its imports would otherwise compete with our first case.
        peer.answer()?;
        Ok(peer)
    }

    /// Nothing if LangGraph lacks the feature.
    pub fn measure(
        &mut self,
        workload: &str,
        interface: &str,
        sizes: &[usize],
    ) -> Result<Vec<Timing>> {
        let mut timings = Vec::new();
        for n in sizes {
            if let Some(&over @ Timing::Over(_)) = timings.last() {
                timings.push(over);
                continue;
            }
            writeln!(
                self.process.stdin.as_ref().expect("it is piped"),
                "{workload} {interface} {n}"
            )?;
            timings.push(match self.answer()?.trim() {
                "absent" => break,
                "over" => Timing::Over(self.cap),
                seconds => Timing::Took(seconds.parse()?),
            });
        }
        Ok(timings)
    }

    fn answer(&mut self) -> Result<String> {
        let mut line = String::new();
        if self.answers.read_line(&mut line)? == 0 {
            bail!("{SCRIPT} failed");
        }
        Ok(line)
    }
}
