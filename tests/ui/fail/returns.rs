include!("../common.rs");

#[derive(State, Clone, Default)]
struct Other {}

struct Refusal;

fn whole_state(doc: &Doc) -> Doc {
    //~ cannot return `Doc`
    //~ fix: -> Doc ==> -> Update![Doc: notes]
    doc.clone()
    //~ fix: doc.clone() ==> note(doc)
}

async fn text(_: &Doc) -> Result<String> {
    //~ cannot return `std::string::String`
    //~ fix: String ==> ()
    Ok(Default::default())
}

fn other_state(_: &Doc) -> Update![Other] {
    //~ cannot return `OtherUpdate
    //~ fix: Other ==> Doc: score
    Default::default()
}

fn odd_error(_: &Doc) -> Result<(), Refusal> {
    //~ `Refusal`, which is not an error
    //~ fix: , Refusal ==>
    Ok(())
}

fn odd_router(_: &Doc) -> Result<bool, Refusal> {
    //~ `Refusal`, which is not an error
    //~ fix: , Refusal ==>
    Ok(true)
}

async fn stray_choice(doc: &Doc) -> (Update![Doc: notes], bool) {
    //~ cannot return `(DocUpdate
    (note(doc), true)
}

graph! { Returns<Doc> {
    node whole_state;
    node text;
    node other_state;
    node odd_error;
    node stray_choice;
    node note;
    START -> note;
    START -> whole_state -> text -> other_state -> odd_error -> stray_choice -> END;
    //~ fix: -> END ==> -> match { _ => END }
    note -> match odd_router { true => END, false => note };
} }

graph! { NoChoice<Doc> {
    node note;
    START -> note -> match { true => END, false => note };
    //~ must return `(update, choice)`
    //~ fix: match ==> match is_good
} }
