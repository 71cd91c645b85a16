include!("../common.rs");

fn count(_: u32, _: &Doc) {}
//~ but the node takes
//~ fix: u32 ==> String

async fn borrows(_: &str) {}
//~ but the node takes
//~ fix: &str ==> String

fn forgets(_: &Doc) {}
//~ but the node takes
//~ fix: _: &Doc ==> _: String, _: &Doc

fn takes_nothing() {}
//~ takes no payload
//~ fix: () ==> (_: String)

fn wrong_rest(_: String, _: Doc) {}
//~ takes `Doc`
//~ fix: Doc ==> &Doc

fn shares(_: std::rc::Rc<u8>) {}
//~ cannot be sent
//~ fix: rc::Rc ==> sync::Arc

fn recover(_: &Doc) {}
//~ takes the error first
//~ fix: _: &Doc ==> _: Error, _: &Doc

graph! { Sends<Doc> {
    node count;
    node borrows;
    node forgets;
    node takes_nothing;
    node wrong_rest;
    node shares;
    #[on_error(recover)]
    node study;
    node recover;
    START -> send(sources) -> count -> END;
    START -> send(sources) -> borrows -> END;
    START -> send(sources) -> forgets -> END;
    START -> send(sources) -> takes_nothing -> END;
    START -> send(sources) -> wrong_rest -> END;
    START -> send(|_| [std::rc::Rc::new(1)]) -> shares -> END;
    //~ fix: rc::Rc ==> sync::Arc
    START -> send(is_good) -> study -> END;
    //~ need several values
    //~ fix: is_good ==> sources
    recover -> END;
} }
