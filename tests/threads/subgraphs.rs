use crate::nodes::*;

on_every_backend!(
    a_child_that_pauses_midway_hands_back_its_writes_once,
    sent_subgraphs_pause_each_on_its_own,
    a_called_graph_goes_on_where_it_stopped,
    abandoning_keeps_the_finished_steps_of_subgraphs,
    joins_and_deferred_nodes_outlast_a_pause,
);

fn add_c(_: &Trace, cx: &Context<Calls>) -> Update![Trace: log, total] {
    cx.record("c");
    Trace::update().log(["c"]).total(1)
}

graph! { Leaf<Trace, Calls> { node add_c, ask; START -> add_c -> ask -> END; } }
graph! { Middle<Trace, Calls> { node leaf = graph Leaf; START -> leaf -> END; } }

#[derive(State, Clone, Default, Debug)]
struct Report {
    #[reducer(append)]
    lines: Vec<String>,
    #[reducer(sum)]
    count: i64,
    way: String,
}

async fn a_child_that_pauses_midway_hands_back_its_writes_once(db: Database) {
    graph! { Top<Trace, Calls> {
        node middle = graph Middle, beside = pass;
        START -> match |state| state.note.is_empty() { true => middle, false => [middle, beside] };
        middle -> END;
        beside -> END;
    } }
    graph! { Mapped<Report, Calls> {
        node top = graph Top(log = lines, total = count, note = way) -> (lines = log, count = total);
        START -> top -> END;
    } }
    let (calls, handle) = (Calls::default(), db.open().await);
    for way in ["", "in parallel"] {
        let same = || {
            handle
                .afresh()
                .thread(&Top::new(calls.clone()), &format!("same {way}"))
        };
        let pause = paused(
            same()
                .invoke(Trace::update().log(["a"]).total(10).note(way))
                .await,
        );
        assert_eq!(pause.interrupts[0].path, ["middle", "leaf"]);
        assert_eq!(same().state().await.unwrap().values.log, ["a"]);
        let state = done(same().resume(yes(&pause)).await);
        assert_eq!(
            (state.log.join(" "), state.total),
            ("a c ask=yes".into(), 11)
        );
        assert_eq!(same().state().await.unwrap().values, state);

        let mapped = || {
            handle
                .afresh()
                .thread(&Mapped::new(calls.clone()), &format!("mapped {way}"))
        };
        let pause = paused(
            mapped()
                .invoke(Report::update().lines(["a"]).count(10).way(way))
                .await,
        );
        assert_eq!(pause.interrupts[0].path, ["top", "middle", "leaf"]);
        let report = done(mapped().resume(yes(&pause)).await);
        assert_eq!(
            (report.lines.join(" "), report.count),
            ("a c ask=yes".into(), 11)
        );
    }
    assert_eq!(calls.count("c"), 4);
}

async fn sent_subgraphs_pause_each_on_its_own(db: Database) {
    graph! { Each<Report, Calls> {
        node middle = graph Middle -> (lines = log, count = total);
        START -> send(|_| ["x", "y"].map(|name| Trace::update().log([name]))) -> middle -> END;
    } }
    let graph = Each::new(Calls::default());
    let both = paused(db.thread(&graph).await.invoke(Report::update()).await);
    let first = paused(
        db.thread(&graph)
            .await
            .resume([both.interrupts[1].answer("second")])
            .await,
    );
    assert_eq!(
        (&first.interrupts[..], first.next.len()),
        (&both.interrupts[..1], 1)
    );
    let report = done(db.thread(&graph).await.resume(yes(&first)).await);
    assert_eq!(
        (report.lines.join(" "), report.count),
        ("x c ask=yes y c ask=second".into(), 2)
    );
    assert_eq!([graph.deps().count("c"), graph.deps().count("ask")], [2, 4]);
}

async fn a_called_graph_goes_on_where_it_stopped(db: Database) {
    async fn caller(_: &Trace, cx: &Context<Calls>) -> Logged {
        let leaf = Leaf::new(cx.deps().clone());
        let call = |name: &'static str| cx.call(name, &leaf, Trace::update().log([name]));
        let (x, y) = futures::try_join!(call("x"), call("y"))?;
        Ok(Trace::update()
            .log(x.log)
            .log(y.log)
            .log(call("x").await?.log))
    }
    graph! { Caller<Trace, Calls> { node caller; START -> caller -> END; } }
    let graph = Caller::new(Calls::default());
    let both = paused(db.thread(&graph).await.invoke(Trace::update()).await);
    let answers = both
        .interrupts
        .iter()
        .map(|asked| asked.answer(asked.path.join("/")));
    let third = paused(db.thread(&graph).await.resume(answers).await);
    let state = done(db.thread(&graph).await.resume(yes(&third)).await);
    assert_eq!(
        state.log.join(" "),
        "x c ask=caller/x y c ask=caller/y x c ask=yes"
    );
    assert_eq!(graph.deps().count("c"), 3);
}

async fn abandoning_keeps_the_finished_steps_of_subgraphs(db: Database) {
    graph! { Inner<Trace, Calls> { node line = graph Line, middle = graph Middle; START -> line -> middle -> END; } }
    graph! { Outer<Trace, Calls> { node inner = graph Inner, beside = counted; START -> [inner, beside] -> END; } }
    let graph = Outer::new(Calls::default());
    paused(db.thread(&graph).await.invoke(Trace::update()).await);
    db.thread(&graph).await.abandon().await.unwrap();
    let state = db.thread(&graph).await.state().await.unwrap().values;
    assert_eq!((state.log.concat(), state.total), ("abcc".into(), 1));
}

async fn joins_and_deferred_nodes_outlast_a_pause(db: Database) {
    graph! { Uneven<Trace, Calls> {
        node short = counted, long = counted, ask, joined = counted, work, reduce = counted;
        #[defer]
        node tidy = counted;
        START -> [short, long];
        short -> tidy -> END;
        long -> ask;
        long -> send(items) -> work -> reduce -> END;
        [short, ask] -> joined -> END;
    } }
    graph! { Outer<Trace, Calls> { node uneven = graph Uneven; START -> uneven -> END; } }
    let (inner, outer) = (Uneven::new(Calls::default()), Outer::new(Calls::default()));
    let expected = ["long", "short", "ask=yes", "joined", "reduce", "tidy"];
    let pause = paused(db.thread(&inner).await.invoke(Trace::update()).await);
    assert_eq!(
        done(db.thread(&inner).await.resume(yes(&pause)).await).log,
        expected
    );
    let pause = paused(
        db.thread(&outer)
            .await
            .invoke(Trace::update().replace_log(Vec::new()))
            .await,
    );
    assert_eq!(
        done(db.thread(&outer).await.resume(yes(&pause)).await).log,
        expected
    );
}
