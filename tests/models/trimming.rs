use graph_runtime::model::*;

use crate::texts;

fn characters(message: &Message) -> usize {
    message.text().chars().count()
}

fn history() -> [Message; 4] {
    [
        Message::system("S"),
        Message::user("one two three"),
        Message::assistant("four"),
        Message::user("five"),
    ]
}

#[test]
fn either_end_is_kept_with_the_system_message() {
    let kept = |trim: Trim| texts(&trim.with_counter(characters).apply(&history()));
    assert_eq!(kept(Trim::last(9)), ["S", "four", "five"]);
    assert_eq!(kept(Trim::last(9).starting_on_user()), ["S", "five"]);
    assert_eq!(
        kept(Trim::last(8).without_keeping_system()),
        ["four", "five"]
    );
    assert_eq!(kept(Trim::first(18)), ["S", "one two three", "five"]);
    assert_eq!(kept(Trim::last(0)), ["S", "five"]);
    assert_eq!(kept(Trim::last(usize::MAX)).len(), 4);
}

#[test]
fn the_last_turn_is_kept_over_the_budget_on_request() {
    let kept = |trim: Trim, end| {
        texts(
            &trim
                .keeping_last_turn()
                .with_counter(characters)
                .apply(&history()[..end]),
        )
    };
    assert_eq!(
        kept(Trim::last(0).starting_on_user(), 3),
        ["S", "one two three", "four"]
    );
    assert_eq!(kept(Trim::last(8), 4), ["S", "five"]);
    assert_eq!(kept(Trim::last(9), 4), ["S", "four", "five"]);
    assert_eq!(kept(Trim::first(17), 4), ["S", "five"]);
}

#[test]
fn a_message_is_cut_between_words_on_request() {
    let kept = |trim: Trim, history: &[Message]| {
        texts(
            &trim
                .cutting_partway()
                .with_counter(characters)
                .apply(history),
        )
    };
    assert_eq!(
        kept(Trim::last(17), &history()),
        ["S", "three", "four", "five"]
    );
    assert_eq!(kept(Trim::first(14), &history()), ["S", "one two", "five"]);
    assert_eq!(kept(Trim::last(9), &history()), ["S", "four", "five"]);
    assert_eq!(kept(Trim::first(2), &[Message::user("서울날씨")]), ["서울"]);
}

#[test]
fn the_estimate_counts_calls_and_other_scripts() {
    assert_eq!(estimate_tokens(&Message::user("12345678")), 6);
    assert_eq!(estimate_tokens(&Message::user("서울날씨")), 8);
    assert_eq!(
        estimate_tokens(&Message::assistant(ToolCall::new("add", "{\"a\":12}"))),
        7
    );
}

fn step(results: impl IntoIterator<Item = String>) -> Vec<Message> {
    let (calls, results): (Vec<_>, Vec<_>) = results
        .into_iter()
        .map(|text| {
            let call = ToolCall::new("f", "{}");
            (call.clone(), Message::tool(call.id(), text))
        })
        .unzip();
    let blocks = [Block::from("Let me see")]
        .into_iter()
        .chain(calls.into_iter().map(Block::from));
    [
        vec![Message::assistant(Content::from_iter(blocks))],
        results,
    ]
    .concat()
}

fn tokens(messages: &[Message]) -> usize {
    messages.iter().map(estimate_tokens).sum()
}

#[test]
fn long_results_are_shortened_oldest_first_and_say_so() {
    let (question, long) = (vec![Message::user("Compare them")], || "x".repeat(100_000));
    let cut = |history: &[Message]| {
        let kept = Trim::last(50_000).apply(history);
        assert!(kept.len() == history.len() && (49_990..=50_000).contains(&tokens(&kept)));
        let results = kept.iter().filter(|message| message.role() == Role::Tool);
        Vec::from_iter(results.map(|result| result.text().contains("left out to fit")))
    };
    assert_eq!(
        cut(&[question.clone(), step([long()]), step([long()])].concat()),
        [true, false]
    );
    assert_eq!(
        cut(&[question, step([long(), long()])].concat()),
        [true, true]
    );
}

#[test]
fn many_old_steps_leave_room_for_the_newest_result() {
    let mut history = vec![Message::user("Go")];
    history.extend((0..300).flat_map(|_| step(["x".repeat(1500)])));
    let kept = Trim::last(1000).apply(&history);
    assert_eq!(
        (kept.first(), kept.last()),
        (history.first(), history.last())
    );
    assert!(kept.len() > 10 && tokens(&kept) <= 1000);
}

fn random_history(random: &mut fastrand::Rng) -> Vec<Message> {
    let mut history = vec![Message::system("Be brief.")];
    for _ in 0..random.usize(1..4) {
        history.push(Message::user("word ".repeat(random.usize(1..100))));
        for _ in 0..random.usize(..5) {
            history.extend(step(
                (0..random.usize(..4)).map(|_| "data 서울 ".repeat(random.usize(1..300))),
            ));
        }
    }
    history
}

#[test]
fn under_every_option_the_question_stays_and_calls_keep_their_results() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let history = random_history(&mut random);
        let total = tokens(&history);
        let budget = [random.usize(..200), random.usize(..total), total][random.usize(..3)];
        let mut trim = if random.bool() {
            Trim::first(budget)
        } else {
            Trim::last(budget)
        };
        let options: [fn(Trim) -> Trim; 4] = [
            Trim::cutting_partway,
            Trim::keeping_last_turn,
            Trim::starting_on_user,
            Trim::without_keeping_system,
        ];
        let chosen @ [cuts, keeps_turn, starts_on_user, drops_system] =
            options.map(|_| random.u8(..3) == 0);
        for (option, _) in options
            .iter()
            .zip(chosen)
            .filter(|(_, is_chosen)| *is_chosen)
        {
            trim = option(trim);
        }
        let kept = trim.apply(&history);

        let question = history
            .iter()
            .rfind(|message| message.role() == Role::User)
            .unwrap();
        let sent = kept
            .iter()
            .rfind(|message| message.role() == Role::User)
            .unwrap();
        assert!(sent == question || cuts && sent.id() == question.id() && !sent.text().is_empty());
        let places = kept.iter().map(|kept| {
            history
                .iter()
                .position(|message| message.id() == kept.id())
                .unwrap()
        });
        assert!(places.is_sorted_by(|a, b| a < b));
        for group in kept.chunk_by(|_, next| next.role() == Role::Tool) {
            let calls = group[0].tool_calls().map(ToolCall::id);
            assert!(calls.eq(group.iter().filter_map(Message::tool_call_id)));
        }
        if let Some(newest) = history.last().filter(|last| last.role() == Role::Tool) {
            let last = kept.last().unwrap();
            assert!(last.id() == newest.id() && last.text().starts_with("data"));
        }
        // The most that has to stay is the system message, the question, and the start of three results.
        assert!(
            keeps_turn || tokens(&kept) <= budget.max(900),
            "{} for {budget}",
            tokens(&kept)
        );
        assert!(drops_system || kept[0] == history[0]);
        assert!(budget < total || starts_on_user || kept == history);
    }
}
