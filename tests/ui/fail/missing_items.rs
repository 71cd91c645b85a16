include!("../common.rs");

graph! { NoFunction<Doc> {
    node note, summarize;
    //~ cannot find value `summarize`
    //~ fix: summarize ==> summarize = summarise
    START -> [note, summarize] -> END;
} }

graph! { NoWorker<Doc> {
    node studdy;
    //~ cannot find value `studdy`
    //~ fix: studdy ==> studdy = study
    START -> send(sources) -> studdy -> END;
} }

graph! { NoRouter<Doc> {
    node note;
    START -> note -> match is_god { true => END, false => note };
    //~ cannot find value `is_god`
    //~ fix: is_god ==> is_good
} }

graph! { NoState<Dog> {
    //~ cannot find type `Dog`
    //~ fix: Dog ==> Doc
    output: [summary, notes];
    node note, summarise;
    START -> [note, summarise] -> END;
} }

graph! { NoChild<Doc> {
    node child = graph Nowhere(topic) -> (notes);
    //~ cannot find type `Nowhere`
    //~ fix: Nowhere ==> NoRouter
    START -> child -> END;
} }
