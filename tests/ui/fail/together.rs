include!("../common.rs");

fn wrong_parameter(_: Doc) {}
//~ takes `Doc`
//~ fix: Doc ==> &Doc

graph! { ThreeMistakes<Doc> {
    node wrong_parameter, short = summarise, long = summarise, publish = note;
    //~ race on key `summary`
    START -> wrong_parameter -> [short, long] -> publsh;
    //~ did you mean `publish`?
    //~ fix: publsh ==> publish
    //~ fix: [short, long] ==> short -> long
    publish -> END;
} }

fn wrong_result(_: &Doc) -> u8 {
    //~ cannot return `u8`
    //~ fix: -> u8 ==>
    Default::default()
}

async fn wrong_body(_: &Doc) -> Update![Doc: score] {
    Doc::update().score("7")
    //~ mismatched types
    //~ fix: "7" ==> 7
}

graph! { BesideTheRace<Doc> {
    node wrong_result, wrong_body, brief = summarise, full = summarise;
    //~ nodes `brief` and `full` can run in the same step
    //~ fix: full = summarise ==> full = note
    START -> [wrong_result, wrong_body, brief, full] -> END;
} }
