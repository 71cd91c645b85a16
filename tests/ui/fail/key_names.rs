include!("../common.rs");

fn write(_: &Doc) -> Update![Doc: sumary, notes] {
    //~ no field `sumary`
    //~ fix: sumary ==> summary
    Doc::update().summary("short")
}

fn set(_: &Doc) -> Update![Doc: score] {
    Doc::update().scor(1)
    //~ no method named `scor`
    //~ fix: scor( ==> score(
}

fn overwrite(_: &Doc) -> Update![Doc: replace_topic] {
    //~ no field `replace_topic`
    //~ fix: replace_topic ==> topic
    Doc::update()
}

graph! { Public<Doc> {
    input: [topik, score];
    //~ no field `topik`
    //~ fix: topik ==> topic
    output: [summary, nots];
    //~ no field `nots`
    //~ fix: nots ==> notes
    node write, set, overwrite;
    START -> [write, set, overwrite] -> END;
} }

async fn run() -> Result<String> {
    Ok(Public::new().invoke(Doc::update().topic("bees")).await?.summary)
}
