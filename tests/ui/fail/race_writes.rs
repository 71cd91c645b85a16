include!("../common.rs");

fn reset(_: &Doc) -> Update![Doc: replace_notes] {
    Doc::update().replace_notes(Vec::new())
}

fn rate(_: &Doc) -> Update![Doc] {
    Doc::update().score(1)
}

fn rewrite(_: &Doc) -> Update![Doc: topic, summary, notes] {
    Doc::update()
}

graph! { Replacing<Doc> {
    node reset, note;
    //~ may bypass the reducer with `replace_notes`
    START -> [reset, note] -> END;
    //~ fix: [reset, note] ==> reset -> note
} }

graph! { Unlisted<Doc> {
    node rate, summarise;
    //~ list only those it needs
    //~ fix: Update![Doc] ==> Update![Doc: score]
    START -> [rate, summarise] -> END;
} }

graph! { SeveralKeys<Doc> {
    node formal = rewrite, casual = rewrite;
    //~ race on keys `topic`, `summary`
    START -> [formal, casual] -> END;
    //~ fix: [formal, casual] ==> formal -> casual
} }

graph! { ThreeWriters<Doc> {
    node a = summarise, b = summarise, c = summarise;
    //~ so may `c`
    START -> [a, b, c] -> END;
    //~ fix: [a, b, c] ==> a -> b -> c
} }
