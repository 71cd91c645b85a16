include!("../common.rs");

#[derive(State, Default)]
//~ `NoClone`
//~ fix: State, ==> State, Clone,
struct NoClone {
    #[reducer(sum)]
    total: u32,
}

#[derive(State, Clone)]
//~ `NoDefault`
//~ fix: State, ==> State, Default,
struct NoDefault {
    total: u32,
}

#[derive(Clone, Default)]
//~ `NoState` is not a graph state
//~ fix: Clone, ==> State, Clone,
struct NoState {
    total: u32,
}

#[derive(State, Clone, Default)]
struct Local {
    total: std::rc::Rc<u32>,
    //~ between threads
    //~ fix: rc::Rc ==> sync::Arc
}

fn add(_: &NoClone) -> Update![NoClone: total] {
    NoClone::update().total(1)
}

graph! { A<NoClone> { node add; START -> add -> END; } }
graph! { B<NoDefault> { output: [total]; START -> END; } }
graph! { C<NoState> { output: [total]; START -> END; } }
graph! { D<Local> { START -> END; } }

struct Page;
//~ fix: struct ==> #[derive(Clone)] struct

#[derive(State, Clone, Default)]
struct Book {
    #[reducer(append)]
    pages: Vec<Page>,
    //~ a key holds `Vec<Page>`, which is not `Clone`
    //~ `Page: Clone` is not satisfied
}

graph! { E<Book> { output: [pages]; START -> END; } }

#[derive(Clone, Default)]
//~ fix: Clone, ==> State, Clone,
struct Plain {
    total: u32,
    count: u32,
}

fn take(_: Update![Plain: total, count]) {}
//~ `Plain` is not a graph state
