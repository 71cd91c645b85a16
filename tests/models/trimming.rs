use graph_runtime::model::*;

use crate::texts;

fn characters(message: &Message) -> usize {
    message.text().chars().count()
}

fn history() -> [Message; 4] {
    [Message::system("S"), Message::user("one two three"), Message::assistant("four"), Message::user("five")]
}

#[test]
fn either_end_is_kept_with_the_system_message() {
    let kept = |trim: Trim| texts(&trim.with_counter(characters).apply(&history()));
    assert_eq!(kept(Trim::last(9)), ["S", "four", "five"]);
    assert_eq!(kept(Trim::last(9).starting_on_user()), ["S", "five"]);
    assert_eq!(kept(Trim::last(8).without_keeping_system()), ["four", "five"]);
    assert_eq!(kept(Trim::first(17)), ["S", "one two three"]);
    assert_eq!(kept(Trim::last(0)), ["S"]);
    assert_eq!(kept(Trim::last(usize::MAX)).len(), 4);
}

#[test]
fn the_last_turn_is_kept_over_the_budget_on_request() {
    let kept =
        |trim: Trim, end| texts(&trim.keeping_last_turn().with_counter(characters).apply(&history()[..end]));
    assert_eq!(kept(Trim::last(0).starting_on_user(), 3), ["S", "one two three", "four"]);
    assert_eq!(kept(Trim::last(8), 4), ["S", "five"]);
    assert_eq!(kept(Trim::last(9), 4), ["S", "four", "five"]);
    assert_eq!(kept(Trim::first(17), 4), ["S", "one two three"]);
}

#[test]
fn a_message_is_cut_between_words_on_request() {
    let kept = |trim: Trim, history: &[Message]| {
        texts(&trim.cutting_partway().with_counter(characters).apply(history))
    };
    assert_eq!(kept(Trim::last(17), &history()), ["S", "three", "four", "five"]);
    assert_eq!(kept(Trim::first(10), &history()), ["S", "one two"]);
    assert_eq!(kept(Trim::last(9), &history()), ["S", "four", "five"]);
    assert_eq!(kept(Trim::first(2), &[Message::user("서울날씨")]), ["서울"]);
}

#[test]
fn the_estimate_counts_calls_and_other_scripts() {
    assert_eq!(estimate_tokens(&Message::user("12345678")), 6);
    assert_eq!(estimate_tokens(&Message::user("서울날씨")), 8);
    assert_eq!(estimate_tokens(&Message::assistant(ToolCall::new("add", "{\"a\":12}"))), 7);
}

#[test]
fn calls_and_results_stay_or_go_together_for_every_budget() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let mut history = vec![Message::system("Be brief.")];
        for _ in 0..rng.usize(1..6) {
            history.push(Message::user("word ".repeat(rng.usize(1..20))));
            let calls: Vec<_> = (0..rng.usize(0..4)).map(|_| ToolCall::new("f", "{}")).collect();
            let blocks =
                [Block::from("Let me see")].into_iter().chain(calls.iter().cloned().map(Block::from));
            history.push(Message::assistant(Content::from_iter(blocks)));
            history
                .extend(calls.iter().map(|call| Message::tool(call.id(), "data ".repeat(rng.usize(1..20)))));
        }
        let total: usize = history.iter().map(estimate_tokens).sum();
        for budget in estimate_tokens(&history[0])..=total {
            let ends = [Trim::first(budget), Trim::last(budget)];
            for trim in ends.into_iter().flat_map(|trim| [trim.clone(), trim.cutting_partway()]) {
                let kept = trim.apply(&history);
                let calls: Vec<_> = kept.iter().flat_map(Message::tool_calls).map(ToolCall::id).collect();
                assert_eq!(calls, kept.iter().filter_map(Message::tool_call_id).collect::<Vec<_>>());
                assert!(kept.iter().map(estimate_tokens).sum::<usize>() <= budget);
                assert_eq!(kept[0], history[0]);
                assert_eq!(kept == history, budget == total);
            }
        }
    }
}
