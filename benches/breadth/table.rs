//! The Markdown table.

use crate::Workload;
use crate::peer::Timing;

pub const HEAD: &str = "| Workload | Through | Usual | Ten times | Growth | LangGraph | Ratio |\n|---|---|---|---|---|---|---|";

pub fn title(workload: &Workload, sizes: &[usize]) -> String {
    let sizes: Vec<_> = sizes.iter().map(|&n| grouped(n)).collect();
    format!(
        "`{}`, {} {}",
        workload.name,
        sizes.join(" and "),
        workload.unit
    )
}

pub fn row(title: &str, interface: &str, ours: &[f64], theirs: &[Timing]) -> String {
    let (usual, large) = (
        time(ours[0]),
        ours.get(1).map(|&large| time(large)).unwrap_or_default(),
    );
    let growth = ours
        .get(1)
        .map(|large| factor(large / ours[0]))
        .unwrap_or_default();
    let compare = |(ours, theirs): (&f64, &Timing)| match *theirs {
        Timing::Took(seconds) => (time(seconds), factor(seconds / ours)),
        Timing::Over(cap) => (
            format!("over {cap} s"),
            format!("over {}", factor(cap / ours)),
        ),
    };
    let (times, ratios): (Vec<_>, Vec<_>) = ours.iter().zip(theirs).map(compare).unzip();
    let (times, ratios) = (times.join("; "), ratios.join("; "));
    format!("| {title} | {interface} | {usual} | {large} | {growth} | {times} | {ratios} |")
}

fn time(seconds: f64) -> String {
    match seconds {
        ..1e-3 => format!("{} µs", rounded(seconds * 1e6)),
        ..1.0 => format!("{} ms", rounded(seconds * 1e3)),
        _ => format!("{} s", rounded(seconds)),
    }
}

fn factor(factor: f64) -> String {
    format!("{}x", rounded(factor))
}

fn rounded(number: f64) -> String {
    if number < 9.95 {
        format!("{number:.1}")
    } else {
        grouped(number.round() as usize)
    }
}

fn grouped(number: usize) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}
