use graph_runtime::prelude::*;
use graph_runtime::state::StateError;
use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;

#[derive(Clone, Debug)]
enum Stack {
    Push(u8),
    Pop,
}

fn stack(values: &mut Vec<u8>, change: Stack) {
    match change {
        Stack::Push(value) => values.push(value),
        Stack::Pop => _ = values.pop().expect("nothing to pop"),
    }
}

#[derive(State, Clone, Default, Debug, PartialEq)]
#[state(validate = Self::check)]
struct All {
    #[reducer(append)]
    list: Vec<String>,
    #[reducer(append)]
    queue: VecDeque<u8>,
    #[reducer(append)]
    text: String,
    #[reducer(sum)]
    small: u8,
    #[reducer(sum)]
    real: f64,
    #[reducer(sum)]
    time: Duration,
    #[reducer(merge)]
    map: HashMap<String, u8>,
    #[reducer(merge)]
    set: HashSet<String>,
    #[reducer(merge)]
    json: serde_json::Map<String, serde_json::Value>,
    #[reducer(with = |best, new| *best = new.max(*best))]
    best: i32,
    #[reducer(with = stack, update = Stack)]
    stack: Vec<u8>,
    last: Option<u8>,
}

impl All {
    fn check(&self) -> Result<(), String> {
        if self.last == Some(13) {
            Err("13 is unlucky".into())
        } else {
            Ok(())
        }
    }
}

fn applied(update: Update![All]) -> Result<All, StateError> {
    let mut state = All::default();
    state.apply(update).map(|()| state)
}

#[test]
fn setting_a_reducer_key_twice_applies_both_in_order() {
    let update = All::update()
        .list(["a"])
        .list(vec!["b".to_string()])
        .queue([1])
        .queue(2..4)
        .text("x")
        .text("y");
    let update = update
        .small(1)
        .small(2)
        .real(0.5)
        .real(0.25)
        .time(Duration::from_secs(1))
        .time(Duration::from_secs(2));
    let update = update
        .map([("k".into(), 1)])
        .map([("k".into(), 2)])
        .set(["s"])
        .set(["s", "t"]);
    let update = update
        .json([("j".into(), 1.into())])
        .best(5)
        .best(3)
        .last(Some(1))
        .last(None);
    let state = applied(
        update
            .stack(Stack::Push(1))
            .stack(Stack::Push(2))
            .stack(Stack::Pop),
    )
    .unwrap();
    assert_eq!(
        (state.list, state.queue, state.text),
        (vec!["a".into(), "b".into()], [1, 2, 3].into(), "xy".into())
    );
    assert_eq!(
        (state.small, state.real, state.time.as_secs()),
        (3, 0.75, 3)
    );
    assert_eq!(
        (state.map["k"], state.set.len(), state.json.len()),
        (2, 2, 1)
    );
    assert_eq!((state.best, state.stack, state.last), (5, vec![1], None));
}

#[test]
fn replace_bypasses_the_reducer() {
    let state = applied(
        All::update()
            .list(["a"])
            .replace_list(vec!["b".into()])
            .list(["c"])
            .small(9)
            .replace_small(1),
    );
    assert_eq!(
        state.map(|state| (state.list, state.small)).unwrap(),
        (vec!["b".into(), "c".into()], 1)
    );
}

#[test]
fn a_sum_that_overflows_is_an_error() {
    assert!(matches!(
        applied(All::update().small(200).small(100)),
        Err(StateError::Overflow { key: "small", .. })
    ));
    assert!(matches!(
        applied(All::update().real(f64::MAX).real(f64::MAX)),
        Err(StateError::Overflow { key: "real", .. })
    ));
}

#[test]
fn a_failed_apply_leaves_the_state_as_it_was() {
    let mut state = applied(All::update().list(["kept"]).map([("k".into(), 1)])).unwrap();
    let before = state.clone();
    let invalid: Update![All] = All::update()
        .list(["new"])
        .map([("k".into(), 2), ("l".into(), 3)])
        .last(Some(13));
    assert!(matches!(
        state.apply(invalid),
        Err(StateError::Invalid { .. })
    ));
    let panics: Update![All] = All::update().small(1).stack(Stack::Pop);
    assert!(matches!(
        state.apply(panics),
        Err(StateError::Reducer { key: "stack", .. })
    ));
    assert_eq!(state, before);
}

#[tokio::test]
async fn validation_runs_after_input_and_after_each_step() {
    fn bump(state: &All) -> Update![All: last] {
        All::update().last(state.last.map(|last| last + 1))
    }
    graph! { Bump<All> {
        node one = bump, two = bump;
        START -> one -> two -> END;
    } }
    for (start, failing_step) in [(13, 0), (12, 1), (11, 2)] {
        let error = Bump::new()
            .invoke(All::update().last(Some(start)))
            .await
            .unwrap_err();
        assert!(
            matches!(error, RunError::State { step, source: StateError::Invalid { .. }, .. } if step == failing_step)
        );
        assert!(error.to_string().contains("13 is unlucky"), "{error}");
    }
}

#[test]
fn an_update_can_be_read_and_widened() {
    let narrow: Update![All: small] = All::update().small(1).small(2);
    let same_type: Update![All: last, small] = All::update().last(None).and(narrow);
    let wide: Update![All: small, last] = same_type;
    assert_eq!(wide.get_all(All::KEYS.small).collect::<Vec<_>>(), [&1, &2]);
    assert_eq!(
        (wide.get(All::KEYS.last), wide.get(All::KEYS.best)),
        (Some(&None), None)
    );
    assert_eq!(
        format!("{wide:?}"),
        "Update { last: None, small: 1, small: 2 }"
    );
    assert_eq!(applied(All::update().and(wide)).unwrap().small, 3);
}
