include!("../common.rs");

#[derive(State, Clone, Default)]
struct Numbers {
    foo: i64,
    //~ fix: foo ==> #[reducer(sum)] foo
}

fn add_one(numbers: &Numbers) -> Update![Numbers: foo] {
    Numbers::update().foo(numbers.foo + 1)
}

graph! { Plain<Numbers> {
    node n1 = add_one, n2 = add_one, n3 = add_one;
    //~ race on key `foo`: nodes `n2` and `n3`
    START -> n1 -> [n2, n3] -> END;
} }

struct Team {
    helpers: Vec<Lead>,
}

async fn delegate(_: &Doc, cx: &Context<Team>) -> Result<Update![Doc: summary]> {
    Ok(Doc::update().summary(cx.call("helper", &cx.helpers[0], Doc::update()).await?.summary))
}

graph! { Lead<Doc, Team> {
    node delegate, summarise;
    //~ race on key `summary`: nodes `delegate` and `summarise`
    START -> [delegate, summarise] -> END;
    //~ fix: [delegate, summarise] ==> delegate -> summarise
} }
