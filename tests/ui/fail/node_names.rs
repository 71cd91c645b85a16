include!("../common.rs");

graph! { Misspelt<Doc> {
    node research = note, summarise;
    START -> reserch -> summarise -> END;
    //~ did you mean `research`?
    //~ fix: reserch ==> research
} }

graph! { Undeclared<Doc> {
    node note;
    START -> note -> summarise -> END;
    //~ unknown node `summarise`
    //~ fix: node note ==> node note, summarise
} }

graph! { Renamed<Doc> {
    node note, summarise;
    START -> note -> condense;
    summarise -> END;
    //~ did you mean `summarise`, which nothing reaches?
    //~ fix: condense ==> summarise
} }

graph! { LowerCase<Doc> {
    node note;
    START -> note -> end;
    //~ did you mean `END`?
    //~ fix: end ==> END
} }

graph! { Twice<Doc> {
    node note, summarise, note;
    //~ node `note` is declared twice
    //~ fix: , note ==>
    START -> note -> summarise -> END;
} }

graph! { Reserved<Doc> {
    node note, END;
    //~ `END` cannot be declared
    //~ fix: , END ==>
    START -> note -> END;
} }

graph! { Aliased<Doc> {
    node note;
    #[alias(note)]
    //~ already the name or alias
    //~ fix: (note) ==> (condense)
    node summarise;
    START -> note -> summarise -> END;
} }
