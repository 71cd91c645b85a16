use crate::trace::*;
use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Numbers {
    #[reducer(append)]
    foo: Vec<i64>,
}

fn next(numbers: &Numbers) -> Update![Numbers: foo] {
    Numbers::update().foo([numbers.foo.last().unwrap() + 1])
}

#[tokio::test]
async fn parallel_tasks_see_the_same_state() {
    graph! { Fork<Numbers> {
        node n1 = next, n2 = next, n3 = next;
        START -> n1 -> [n2, n3];
        n2 -> END;
        n3 -> END;
    } }
    assert_eq!(
        Fork::new()
            .invoke(Numbers::update().foo([1]))
            .await
            .unwrap()
            .foo,
        [1, 2, 3, 3]
    );
}

#[tokio::test]
async fn a_longer_branch_sees_the_merged_state() {
    graph! { Uneven<Numbers> {
        node n1 = next, n2_1 = next, n2_2 = next, n3 = next;
        START -> n1 -> [n2_1, n3];
        n2_1 -> n2_2 -> END;
        n3 -> END;
    } }
    assert_eq!(
        Uneven::new()
            .invoke(Numbers::update().foo([1]))
            .await
            .unwrap()
            .foo,
        [1, 2, 3, 3, 4]
    );
}

#[tokio::test]
async fn updates_merge_by_name_then_by_sender_and_item() {
    graph! { Order<Trace> {
        node b = pass, a = pass, z = mark, m = mark, first = work, second = work;
        START -> [b, a];
        b -> [z, send(|_| [1, 2]) -> first];
        a -> [send(|_| [4, 3]) -> second, m];
        [z, m, first, second] -> END;
    } }
    let log = Order::new().invoke(Trace::update()).await.unwrap().log;
    assert_eq!(
        log,
        ["m", "z", "second:4", "second:3", "first:1", "first:2"]
    );
}

#[tokio::test]
async fn a_node_triggered_twice_runs_once_and_a_join_waits() {
    graph! { Diamond<Trace> {
        node a = stamp, b = stamp, b2 = stamp, both = stamp, joined = stamp;
        START -> [a, b];
        a -> both;
        b -> [both, b2];
        [a, b2] -> joined -> END;
        both -> END;
    } }
    let log = Diamond::new().invoke(Trace::update()).await.unwrap().log;
    assert_eq!(log, ["a@1", "b@1", "b2@2", "both@2", "joined@3"]);
}

#[tokio::test]
async fn a_half_filled_join_fails_and_names_the_missing_node() {
    graph! { Half<Trace> {
        node a = mark, b = mark, j = mark;
        START -> match each items { 0 => a, _ => b };
        [a, b] -> j -> END;
    } }
    let error = Half::new()
        .invoke(Trace::update().items(vec![0]))
        .await
        .unwrap_err();
    assert!(
        matches!(&error, RunError::UnfilledJoin { target: "j", missing, .. } if *missing == ["b"]),
        "{error}"
    );
    assert_eq!(
        Half::new()
            .invoke(Trace::update().items(vec![1, 0]))
            .await
            .unwrap()
            .log,
        ["a", "b", "j"]
    );
}

#[tokio::test]
async fn a_deferred_node_waits_for_one_upstream_of_it() {
    graph! { Waits<Trace> {
        node short = mark, m = mark;
        #[defer]
        node j1 = mark, j2 = mark;
        START -> [j1, short];
        j1 -> m -> j2;
        short -> j2 -> END;
    } }
    assert_eq!(
        Waits::new().invoke(Trace::update()).await.unwrap().log,
        ["short", "j1", "m", "j2"]
    );
}

#[tokio::test]
async fn a_deferred_node_waits_for_sent_tasks() {
    graph! { Waits<Trace> {
        node a = pass, w = work;
        #[defer]
        node last = mark;
        START -> a -> [last, send(items) -> w];
        w -> END;
        last -> END;
    } }
    assert_eq!(
        Waits::new()
            .invoke(Trace::update().items(vec![7]))
            .await
            .unwrap()
            .log,
        ["w:7", "last"]
    );
}

#[tokio::test]
async fn a_reduce_over_no_items_runs_once_and_a_step_later() {
    graph! { MapReduce<Trace> {
        node outer = work, inner = work, reduce = stamp, x = stamp, y = stamp, z = stamp;
        START -> send(items) -> outer -> send(items) -> inner -> reduce -> END;
        START -> x -> y -> z -> END;
    } }
    assert_eq!(
        MapReduce::new().invoke(Trace::update()).await.unwrap().log,
        ["x@1", "y@2", "reduce@3", "z@3"]
    );
}

#[tokio::test]
async fn a_worker_can_send_to_itself_until_nothing_is_left() {
    fn children(state: &Trace) -> Option<i64> {
        (state.total < 3).then_some(1)
    }
    graph! { Crawl<Trace> {
        node visit = work;
        START -> send(children) -> visit -> send(children) -> visit;
        visit -> END;
    } }
    assert_eq!(Crawl::new().invoke(Trace::update()).await.unwrap().total, 3);
}

graph! { Spin<Trace> {
    node ping = mark, pong = mark;
    START -> ping -> pong;
    pong -> match |state| state.log.len() as i64 == state.total { true => END, false => ping };
} }

#[tokio::test]
async fn a_loop_that_never_exits_fails_at_the_limit_with_its_last_nodes() {
    let error = Spin::new().invoke(Trace::update()).await.unwrap_err();
    let RunError::StepLimit {
        limit: 1000, last, ..
    } = &error
    else {
        panic!("{error}")
    };
    assert_eq!(last[last.len() - 2..], [["ping"], ["pong"]]);
    assert!(error.to_string().contains("ping -> pong"), "{error}");
}

#[tokio::test]
async fn a_limit_of_n_allows_n_steps() {
    let six_steps = || Trace::update().total(6);
    assert!(
        Spin::new()
            .with_step_limit(6)
            .invoke(six_steps())
            .await
            .is_ok()
    );
    assert!(matches!(
        Spin::new().with_step_limit(5).invoke(six_steps()).await,
        Err(RunError::StepLimit { .. })
    ));
}

#[tokio::test]
async fn only_output_keys_come_back() {
    fn answer(state: &Trace) -> Update![Trace: note, log] {
        Trace::update()
            .note(format!("{} items", state.items.len()))
            .log(["private"])
    }
    graph! { Public<Trace> {
        input: [items];
        output: [note];
        node answer;
        START -> answer -> END;
    } }
    let output = Public::new()
        .invoke(Trace::update().items(vec![1, 2]))
        .await
        .unwrap();
    assert_eq!(
        output,
        PublicOutput {
            note: "2 items".into()
        }
    );
    assert_eq!(
        serde_json::to_string(&output).unwrap(),
        r#"{"note":"2 items"}"#
    );
    assert_eq!(format!("{output:?}"), r#"PublicOutput { note: "2 items" }"#);
}
