include!("../common.rs");

graph! { Child<Doc> {
    node note, summarise;
    START -> note -> summarise -> END;
} }

graph! { SameState<Doc> {
    node child = graph Child, summarise;
    //~ nodes `child` and `summarise`
    START -> [child, summarise] -> END;
    //~ fix: graph Child ==> graph Child -> (notes)
} }

graph! { Mapped<Doc> {
    node one = graph Child(topic) -> (topic = summary);
    node other = graph Child(topic) -> (topic = summary);
    //~ race on key `topic`
    //~ fix: topic = summary ==> summary
    START -> [one, other] -> END;
} }
