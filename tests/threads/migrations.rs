//! Whatever a step in progress has stored is migrated, or refused.

use crate::nodes::*;
use graph_runtime::state::Migration;
use graph_runtime::{Pause, Unreadable};

on_every_backend!(
    what_a_migration_leaves_out_is_refused,
    payloads_and_results_are_converted_exactly_once,
    each_version_on_the_way_must_cover_the_step,
    a_subgraphs_step_is_migrated_with_it,
    a_key_may_be_named_as_it_is_in_json,
    another_graphs_state_is_refused_until_it_is_kept,
    a_waiting_update_that_would_leave_a_computed_key_wrong_is_refused,
);

/// Version 0 counts in euros, and the others in cents.
macro_rules! version {
    ($module:ident $(, $version:literal, $upgrade:expr)?) => {
        #[allow(dead_code)]
        mod $module {
            use super::*;

            #[derive(State, Clone, Default, Debug)]
            $(#[state(version = $version, migrate = $upgrade)])?
            pub struct Order {
                pub price: i64,
                pub count: i64,
                pub cost: i64,
                #[reducer(append)]
                pub paid: Vec<i64>,
            }

            async fn pay(amount: i64, cx: &Context) -> Result<Update![Order: paid]> {
                cx.interrupt::<String>("pay?").await?;
                Ok(Order::update().paid([amount]))
            }

            async fn quote(order: &Order, cx: &Context) -> Result<Update![Order: paid]> {
                let early = cx.once("quote early", async { Ok(order.price) }).await?;
                cx.interrupt::<String>("first?").await?;
                let late = cx.once("quote late", async { Ok(order.price) }).await?;
                cx.interrupt::<String>("second?").await?;
                Ok(Order::update().paid([early, late]))
            }

            async fn confirm(_: &Order, cx: &Context) -> Result<()> {
                cx.interrupt::<String>("first?").await?;
                cx.interrupt::<String>("second?").await.map(drop)
            }

            fn reprice(order: &Order) -> Update![Order: price] {
                Order::update().price(order.price + 1)
            }

            graph! { pub Sent<Order> { node pay; START -> send(|order| [order.price]) -> pay -> END; } }
            graph! { pub Quoted<Order> { node quote; START -> quote -> END; } }
            graph! { pub Confirmed<Order> { node confirm; START -> confirm -> END; } }
            graph! { pub Repriced<Order> { node confirm, reprice; START -> [confirm, reprice] -> END; } }
            graph! { pub Nested<Order> { node sent = graph Sent, quoted = graph Quoted; START -> [sent, quoted] -> END; } }
            graph! { pub Mapped<Order> { node tip = graph Tip(total = price) -> (paid = items); START -> tip -> END; } }
        }
    };
}

fn take_total(state: &Trace) -> Update![Trace: items] {
    Trace::update().items(vec![state.total])
}

graph! { pub Tip<Trace> { node take_total; #[pause_before] node rest = pass; START -> take_total -> rest -> END; } }

fn to_cents(euros: i64) -> Result<i64> {
    Ok(euros * 100)
}

fn keys_only(stored: &mut Migration) -> Result<()> {
    stored.convert("price", to_cents)
}

fn everything(stored: &mut Migration) -> Result<()> {
    keys_only(stored)?;
    stored.convert_payloads("pay", to_cents)?;
    stored.convert_once_results(|name| name.starts_with("quote "), to_cents)?;
    stored.keep_in_progress();
    Ok(())
}

fn with_cost(stored: &mut Migration) -> Result<()> {
    stored.compute("cost", |values| {
        Ok(values.get::<i64>("count")? * values.get::<i64>("price")?)
    })
}

fn keeps_then_forgets(stored: &mut Migration) -> Result<()> {
    if stored.version() < 1 {
        stored.keep_in_progress();
    }
    keys_only(stored)
}

version!(euros);
version!(careless, 1, keys_only);
version!(cents, 1, everything);
version!(costed, 1, with_cost);
version!(forgetful, 2, keeps_then_forgets);

fn thirty() -> Update![euros::Order] {
    euros::Order::update().price(30)
}

#[track_caller]
fn assert_not_migrated<T>(result: Result<T, RunError>, part: &str) {
    assert_fails!(result, RunError::Unreadable { source: Unreadable::NotMigrated { what, .. }, .. } if what.contains(part));
}

async fn what_a_migration_leaves_out_is_refused(db: Database) {
    let pause = paused(db.thread(&euros::Sent::new()).await.invoke(thirty()).await);
    let (before, thread) = (db.contents().await, db.thread(&careless::Sent::new()).await);
    assert_not_migrated(thread.resume(yes(&pause)).await, "a payload for node `pay`");
    assert_not_migrated(
        thread.update_state(careless::Order::update()).await,
        "a payload for node `pay`",
    );
    assert_eq!(
        (db.contents().await, thread.values().await.unwrap().price),
        (before, 3000)
    );
    thread.abandon().await.unwrap();
    assert_not_migrated(
        thread.at(pause.id).resume([]).await,
        "a payload for node `pay`",
    );

    let handle = db.open().await;
    let pause = paused(
        handle
            .thread(&euros::Quoted::new(), "once")
            .invoke(thirty())
            .await,
    );
    assert_not_migrated(
        handle
            .thread(&careless::Quoted::new(), "once")
            .resume(yes(&pause))
            .await,
        "quote early",
    );

    let old = handle.thread(&euros::Confirmed::new(), "answer");
    let pause = paused(old.resume(yes(&paused(old.invoke(thirty()).await))).await);
    let new = handle.thread(&careless::Confirmed::new(), "answer");
    assert_not_migrated(new.resume(yes(&pause)).await, "an answer to node `confirm`");
}

async fn payloads_and_results_are_converted_exactly_once(db: Database) {
    let first = paused(db.thread(&euros::Sent::new()).await.invoke(thirty()).await);
    db.thread(&cents::Sent::new())
        .await
        .update_state(cents::Order::update().count(1))
        .await
        .unwrap();
    let thread = db.thread(&cents::Sent::new()).await;
    assert_eq!(done(thread.resume(yes(&first)).await).paid, [3000]);
    let fork = paused(thread.at(first.id).resume([]).await);
    assert_eq!(done(thread.resume(yes(&fork)).await).paid, [3000]);

    let first = paused(
        db.open()
            .await
            .thread(&euros::Quoted::new(), "once")
            .invoke(thirty())
            .await,
    );
    let go_on = async |pause: &Pause| {
        db.open()
            .await
            .thread(&cents::Quoted::new(), "once")
            .resume(yes(pause))
            .await
    };
    let second = paused(go_on(&first).await);
    assert_eq!(done(go_on(&second).await).paid, [3000, 3000]);
}

async fn each_version_on_the_way_must_cover_the_step(db: Database) {
    let pause = paused(db.thread(&euros::Sent::new()).await.invoke(thirty()).await);
    let thread = db.thread(&forgetful::Sent::new()).await;
    assert_not_migrated(thread.resume(yes(&pause)).await, "a payload for node `pay`");
}

async fn a_subgraphs_step_is_migrated_with_it(db: Database) {
    let first = paused(
        db.thread(&euros::Nested::new())
            .await
            .invoke(thirty())
            .await,
    );
    assert_not_migrated(
        db.thread(&careless::Nested::new())
            .await
            .resume(yes(&first))
            .await,
        "quote early",
    );
    let quoted = [first.interrupts[0].answer("yes")];
    let second = paused(db.thread(&cents::Nested::new()).await.resume(quoted).await);
    assert_eq!(
        done(
            db.thread(&cents::Nested::new())
                .await
                .resume(yes(&second))
                .await
        )
        .paid,
        [3000; 3]
    );
}

async fn another_graphs_state_is_refused_until_it_is_kept(db: Database) {
    paused(
        db.thread(&euros::Mapped::new())
            .await
            .invoke(thirty())
            .await,
    );
    assert_not_migrated(
        db.thread(&careless::Mapped::new()).await.resume([]).await,
        "a graph that node `tip` runs",
    );
    assert_eq!(
        done(db.thread(&cents::Mapped::new()).await.resume([]).await).paid,
        [30]
    );
}

async fn a_waiting_update_that_would_leave_a_computed_key_wrong_is_refused(db: Database) {
    let pause = paused(
        db.thread(&euros::Repriced::new())
            .await
            .invoke(thirty().count(2))
            .await,
    );
    let thread = db.thread(&costed::Repriced::new()).await;
    let error = thread.resume(yes(&pause)).await.unwrap_err().to_string();
    assert!(
        error.contains("changes `price`, and does not set all that `cost` is computed from"),
        "{error}"
    );
    thread.abandon().await.unwrap();
    assert_eq!(thread.values().await.unwrap().cost, 60);
}

async fn a_key_may_be_named_as_it_is_in_json(db: Database) {
    #[derive(State, Clone, Default)]
    #[state(version = 1, migrate = upgrade)]
    #[serde(rename_all = "UPPERCASE")]
    struct Loud {
        price: i64,
    }
    fn upgrade(stored: &mut Migration) -> Result<()> {
        stored.convert("PRICE", to_cents)
    }
    graph! { Idle<Loud> { node rest = pass; START -> rest -> END; } }
    db.thread(&euros::Sent::new())
        .await
        .update_state(thirty())
        .await
        .unwrap();
    assert_eq!(
        db.thread(&Idle::new()).await.values().await.unwrap().price,
        3000
    );
}
