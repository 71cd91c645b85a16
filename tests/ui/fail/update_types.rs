include!("../common.rs");

fn no_colon(_: &Doc) -> Update![Doc, notes] {
    //~ `Update![State: first_key, second_key]`
    //~ fix: Doc, ==> Doc:
    Doc::update().notes(["noted"])
}

struct Plain;

fn not_a_state() -> Update![Plain: notes, score] {
    //~ `Plain` is not a graph state
    //~ fix: Plain: ==> Doc:
    Doc::update()
}

fn narrower(doc: &Doc) -> Update![Doc: notes, score] {
    note(doc)
    //~ mismatched types
    //~ fix: note(doc) ==> Doc::update().and(note(doc))
}

fn wrong_value(_: &Doc) -> Update![Doc: score] {
    Doc::update().score("high")
    //~ mismatched types
    //~ fix: "high" ==> 9
}

graph! { Uses<Doc> {
    node no_colon, narrower;
    START -> [no_colon, narrower] -> END;
} }
