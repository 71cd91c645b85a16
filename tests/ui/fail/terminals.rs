include!("../common.rs");

graph! { NoStart<Doc> {
    node note, summarise;
    note -> summarise -> END;
    //~ has no edge from `START`
    //~ fix: note -> ==> START -> note ->
} }

graph! { IntoStart<Doc> {
    node note;
    START -> note -> match is_good { true => END, false => START };
    //~ cannot lead into `START`
    //~ fix: START ==> note
} }

graph! { OutOfEnd<Doc> {
    node note, summarise;
    START -> note -> END -> summarise -> END;
    //~ cannot leave `END`
    //~ fix: END -> ==>
} }

graph! { JoinsStart<Doc> {
    node note, summarise;
    START -> note;
    [START, note] -> summarise -> END;
    //~ cannot wait for `START`
    //~ fix: [START, note] ==> note
} }

graph! { SendsToEnd<Doc> {
    START -> send(sources) -> END;
    //~ `END` cannot take sent items
    //~ fix: send(sources) -> ==>
} }
