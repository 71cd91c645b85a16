include!("../common.rs");

fn write(_: &Doc) -> Update![Doc: notes, score] {
    Doc::update().score(1).summary("short")
    //~ cannot set `summary`
    //~ fix: notes, score ==> summary, score
}

async fn clear(_: &Doc) -> Result<Update![Doc: notes]> {
    Ok(Doc::update().replace_notes(Vec::new()))
    //~ cannot set `replace_notes`
    //~ fix: Doc: notes ==> Doc: replace_notes
}

fn combine(doc: &Doc) -> Update![Doc: notes] {
    note(doc).and(summarise(doc))
    //~ may set `summary`
    //~ fix: Doc: notes ==> Doc: notes, summary
    //~ fix: note(doc) ==> Doc::update().and(note(doc))
}

fn take_in(anything: Update![Doc]) -> Update![Doc: notes] {
    Doc::update().and(anything)
    //~ goes into one that lists only `notes`
    //~ fix: Doc: notes ==> Doc
}

graph! { Public<Doc> {
    input: [topic];
    START -> END;
} }

fn run() {
    let _ = Public::new().invoke(Doc::update().score(1));
    //~ cannot set `score`
    //~ fix: [topic] ==> [topic, score]
}
