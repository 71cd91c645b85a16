include!("../common.rs");

fn digest(source: String) -> Update![Doc: summary] {
    Doc::update().summary(source)
}

fn grade(source: String) -> ((), bool) {
    ((), source.is_empty())
}

graph! { Copies<Doc> {
    node digest;
    //~ its copies run in the same step
    //~ fix: digest ==> digest = study
    START -> send(sources) -> digest -> END;
} }

graph! { EachCopyChooses<Doc> {
    node grade, accept = summarise, reject = summarise;
    //~ nodes `accept` and `reject`
    //~ fix: reject = summarise ==> reject = note
    START -> send(sources) -> grade -> match { true => accept, false => reject };
    accept -> END;
    reject -> END;
} }

// With items, `grade` leads to `late` in time for the join to fill a step before `title` runs.
graph! { NothingSent<Doc> {
    node grade, late = pass, a = pass, b = pass, c = pass, title = summarise, merged = summarise;
    //~ nothing sent to `grade`
    //~ fix: title = summarise ==> title = note
    START -> send(sources) -> grade -> match { _ => late };
    START -> a -> b -> [c, late];
    c -> title -> END;
    [a, late] -> merged -> END;
} }
