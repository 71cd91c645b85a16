//! The cost of one step.

use crate::timer::Timer;
use graph_runtime::prelude::*;
use graph_runtime::{Definition, Graph};
use std::time::Duration;

crate::cases! {
    "graph-runtime" "chain" [100] => chain;
    "graph-runtime+async" "chain" [100] => async_chain;
    "graph-runtime" "loop" [10_000] => sync_loop;
    "graph-runtime+async" "loop" [10_000] => async_loop;
    "graph-runtime+updates" "loop" [10_000] => streamed_loop(Kinds::UPDATES);
    "graph-runtime+events" "loop" [10_000] => streamed_loop(Kinds::ALL);
    "graph-runtime" "concurrent" [1000, 100_000] => concurrent;
}

#[derive(State, Clone, Default)]
struct Counter {
    count: usize,
}

fn increment(counter: &Counter) -> Update![Counter: count] {
    Counter::update().count(counter.count + 1)
}

async fn async_increment(counter: &Counter) -> Result<Update![Counter: count]> {
    Ok(increment(counter))
}

macro_rules! chains {
    ($sync:ident $async:ident: $($node:ident)*) => {
        graph! { $sync<Counter> { node $($node = increment),*; START -> $($node ->)* END; } }
        graph! { $async<Counter> { node $($node = async_increment),*; START -> $($node ->)* END; } }
    };
}

chains!(Ten AsyncTen: n0 n1 n2 n3 n4 n5 n6 n7 n8 n9);
chains! {
    Hundred AsyncHundred:
    n00 n01 n02 n03 n04 n05 n06 n07 n08 n09 n10 n11 n12 n13 n14 n15 n16 n17 n18 n19 n20 n21 n22 n23 n24
    n25 n26 n27 n28 n29 n30 n31 n32 n33 n34 n35 n36 n37 n38 n39 n40 n41 n42 n43 n44 n45 n46 n47 n48 n49
    n50 n51 n52 n53 n54 n55 n56 n57 n58 n59 n60 n61 n62 n63 n64 n65 n66 n67 n68 n69 n70 n71 n72 n73 n74
    n75 n76 n77 n78 n79 n80 n81 n82 n83 n84 n85 n86 n87 n88 n89 n90 n91 n92 n93 n94 n95 n96 n97 n98 n99
}

async fn count_to<G>(timer: &mut Timer, n: usize, graph: &Graph<G>)
where
    G: Definition<Input = Update![Counter], Output = Counter>,
{
    while timer.wants_more() {
        assert_eq!(
            timer
                .time(async { graph.invoke(Counter::update()).await })
                .await
                .unwrap()
                .count,
            n
        );
    }
}

const CHAIN_SIZES: &str =
    "a graph's nodes are fixed when it is compiled, and `chain` is for n = 10 and 100";

async fn chain(timer: &mut Timer, n: usize) {
    match n {
        10 => count_to(timer, n, &Ten::new()).await,
        100 => count_to(timer, n, &Hundred::new()).await,
        _ => eprintln!("{CHAIN_SIZES}"),
    }
}

async fn async_chain(timer: &mut Timer, n: usize) {
    match n {
        10 => count_to(timer, n, &AsyncTen::new()).await,
        100 => count_to(timer, n, &AsyncHundred::new()).await,
        _ => eprintln!("{CHAIN_SIZES}"),
    }
}

fn has_more(counter: &Counter, steps: &Context<usize>) -> bool {
    counter.count < *steps.deps()
}

macro_rules! loops {
    ($($name:ident = $node:ident;)*) => {$(
        graph! { $name<Counter, usize> {
            node step = $node;
            START -> step -> match has_more { true => step, false => END };
        } }
    )*};
}

loops! {
    Loop = increment;
    AsyncLoop = async_increment;
    Sleeper = sleep_and_increment;
}

async fn sync_loop(timer: &mut Timer, n: usize) {
    count_to(timer, n, &Loop::new(n).with_step_limit(n)).await;
}

async fn async_loop(timer: &mut Timer, n: usize) {
    count_to(timer, n, &AsyncLoop::new(n).with_step_limit(n)).await;
}

async fn streamed_loop(timer: &mut Timer, n: usize, kinds: Kinds) {
    let graph = Loop::new(n).with_step_limit(n);
    while timer.wants_more() {
        let read_all = async {
            let (mut events, mut updates) = (graph.stream(Counter::update()).only(kinds), 0);
            while let Some(event) = events.next().await {
                updates += usize::from(matches!(event.unwrap(), Event::Update { .. }));
            }
            updates
        };
        assert_eq!(timer.time(read_all).await, n);
    }
}

const SLEEPS: usize = 10;

async fn sleep_and_increment(counter: &Counter) -> Update![Counter: count] {
    tokio::time::sleep(Duration::from_millis(10)).await;
    increment(counter)
}

async fn concurrent(timer: &mut Timer, n: usize) {
    let graph = Sleeper::new(SLEEPS);
    while timer.wants_more() {
        let start = || tokio::spawn(graph.invoke(Counter::update()));
        let all = async { futures::future::try_join_all((0..n).map(|_| start())).await };
        let results = timer.time(all).await.unwrap();
        assert!(
            results.len() == n
                && results
                    .into_iter()
                    .all(|result| result.unwrap().count == SLEEPS)
        );
    }
}
