use crate::trace::*;
use graph_runtime::prelude::*;

fn add_c(_: &Trace) -> Update![Trace: log, total] {
    Trace::update().log(["c"]).total(1)
}

graph! { Leaf<Trace> {
    node add_c;
    START -> add_c -> END;
} }

graph! { Middle<Trace> {
    node leaf = graph Leaf;
    START -> leaf -> END;
} }

#[derive(State, Clone, Default, Debug)]
struct Report {
    #[reducer(append)]
    lines: Vec<String>,
    #[reducer(sum)]
    count: i64,
    title: String,
    #[reducer(append)]
    titles: Vec<String>,
}

#[tokio::test]
async fn a_shared_list_is_never_doubled_at_any_depth() {
    graph! { Top<Trace> {
        node middle = graph Middle, beside = pass;
        START -> match |state| state.note.is_empty() { true => middle, false => [middle, beside] };
        middle -> END;
        beside -> END;
    } }
    graph! { Mapped<Report> {
        node top = graph Top(log = lines, total = count) -> (lines = log, count = total);
        START -> top -> END;
    } }
    for note in ["", "in parallel"] {
        let done = Top::new()
            .invoke(Trace::update().log(["a"]).total(10).note(note))
            .await
            .unwrap();
        assert_eq!((done.log, done.total), (vec!["a".into(), "c".into()], 11));
    }
    let done = Mapped::new()
        .invoke(Report::update().lines(["a"]).count(10))
        .await
        .unwrap();
    assert_eq!((done.lines, done.count), (vec!["a".into(), "c".into()], 11));
}

#[tokio::test]
async fn parallel_subgraphs_read_one_key_and_write_their_own() {
    #[derive(State, Clone, Default)]
    struct Query {
        q: String,
        upper: String,
        length: usize,
    }
    fn upper(query: &Query) -> Update![Query: upper] {
        Query::update().upper(query.q.to_uppercase())
    }
    fn length(query: &Query) -> Update![Query: length] {
        Query::update().length(query.q.len())
    }
    graph! { Upper<Query> { node upper; START -> upper -> END; } }
    graph! { Length<Query> { node length; START -> length -> END; } }
    graph! { Both<Query> {
        node upper = graph Upper;
        node length = graph Length(q) -> (q, length, upper);
        START -> [upper, length] -> END;
    } }
    let done = Both::new().invoke(Query::update().q("abc")).await.unwrap();
    assert_eq!((&*done.q, &*done.upper, done.length), ("abc", "ABC", 3));
}

#[tokio::test]
async fn outputs_go_once_through_the_parents_reducer_and_only_if_written() {
    fn write(state: &Trace) -> Update![Trace: log, note, replace_total] {
        let update = Trace::update().log(["x"]).log(["y"]).replace_total(5);
        if state.total > 0 {
            update.note("written")
        } else {
            update
        }
    }
    graph! { Child<Trace> { node write; START -> write -> END; } }
    graph! { Parent<Report> {
        node child = graph Child(total = count) -> (lines = log, replace_titles = log, title = note, count = total);
        START -> child -> END;
    } }
    let input = |count| {
        Report::update()
            .lines(["a"])
            .titles(["old"])
            .title("kept")
            .count(count)
    };
    let done = Parent::new().invoke(input(0)).await.unwrap();
    assert_eq!(
        (done.lines.concat(), done.titles.concat(), &*done.title),
        ("axy".into(), "xy".into(), "kept")
    );
    let done = Parent::new().invoke(input(100)).await.unwrap();
    assert_eq!((&*done.title, done.count), ("written", 5));
}

#[tokio::test]
async fn a_subgraph_can_be_sent_its_input() {
    fn shout(state: &Trace) -> Update![Trace: log] {
        Trace::update().log([state.note.to_uppercase()])
    }
    graph! { Shout<Trace> { input: [note]; node shout; START -> shout -> END; } }
    graph! { Each<Report> {
        node shout = graph Shout -> (lines = log);
        START -> send(|report| report.titles.iter().map(|title| Trace::update().note(title))) -> shout -> END;
    } }
    assert_eq!(
        Each::new()
            .invoke(Report::update().titles(["a", "b"]))
            .await
            .unwrap()
            .lines,
        ["A", "B"]
    );
}

#[tokio::test]
async fn a_child_borrows_its_dependencies_from_its_parent() {
    struct Mailer(&'static str);
    struct App {
        mailer: Mailer,
    }
    impl AsRef<Mailer> for App {
        fn as_ref(&self) -> &Mailer {
            &self.mailer
        }
    }
    fn mail(_: &Trace, cx: &Context<Mailer>) -> Update![Trace: log] {
        Trace::update().log([cx.0])
    }
    graph! { Mail<Trace, Mailer> { node mail; START -> mail -> END; } }
    graph! { Same<Trace, App> { node mail = graph Mail; START -> mail -> END; } }
    graph! { Whole<Trace, App> {
        node same = graph Same, none = graph Leaf;
        START -> same -> none -> END;
    } }
    assert_eq!(
        Whole::new(App {
            mailer: Mailer("smtp")
        })
        .invoke(Trace::update())
        .await
        .unwrap()
        .log,
        ["smtp", "c"]
    );
}

graph! { Countdown<Trace> { node descend; START -> descend -> END; } }

async fn descend(state: &Trace, cx: &Context) -> Result<Update![Trace: note]> {
    if state.total == 0 {
        return Ok(Trace::update().note(cx.task().to_string()));
    }
    let inner = cx
        .call(
            "down",
            &Countdown::new(),
            Trace::update().total(state.total - 1),
        )
        .await?;
    Ok(Trace::update().note(inner.note))
}

#[tokio::test]
async fn a_node_can_call_a_graph_even_its_own_up_to_a_depth() {
    assert_eq!(
        Countdown::new()
            .invoke(Trace::update().total(1))
            .await
            .unwrap()
            .note,
        "descend/down/descend"
    );
    let error = Countdown::new()
        .invoke(Trace::update().total(-1))
        .await
        .unwrap_err();
    assert!(error.to_string().contains("at most 32 deep"), "{error}");
}
