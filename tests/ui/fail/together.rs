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
