include!("../common.rs");

graph! { Unreached<Doc> {
    node note, summarise, publish = note;
    START -> note -> END;
    summarise -> publish -> END;
    //~ nothing reaches node `summarise`
    //~ fix: note -> END ==> note -> summarise
} }

graph! { DeadEnd<Doc> {
    node note, summarise;
    START -> note -> summarise;
    //~ node `summarise` has no way out
    //~ fix: -> summarise ==> -> summarise -> END
} }

graph! { Endless<Doc> {
    node draft = summarise, review = note;
    START -> draft -> review -> draft;
    //~ the loop `draft -> review -> draft` has no exit
    //~ fix: review -> draft ==> review -> match is_good { true => END, false => draft }
} }

graph! { Starved<Doc> {
    node accept = note, reject = note, summarise;
    START -> match is_good { true => accept, false => reject };
    [accept, reject] -> summarise;
    //~ this join can never fill
    //~ fix: [accept, reject] -> ==> accept -> summarise; reject ->
    summarise -> END;
} }

graph! { TwoWaysOut<Doc> {
    node note, summarise;
    START -> note -> match is_good { true => END, false => note };
    note -> summarise -> END;
    //~ has both a `match` and another way out
    //~ fix: note -> summarise ==> START -> summarise
} }

graph! { JoinThenMatch<Doc> {
    node note, summarise;
    START -> [note, summarise] -> match is_good { true => END, false => [note, summarise] };
    //~ a join must lead to a node
    //~ fix: -> match ==> -> both; node both = pass; both -> match
} }

graph! { JoinThenSend<Doc> {
    node note, summarise, study;
    START -> [note, summarise] -> send(sources) -> study -> END;
    //~ a join must lead to a node
    //~ fix: -> send ==> -> both; node both = pass; both -> send
} }

graph! { NobodyChooses<Doc> {
    node note;
    START -> match { true => END, false => note };
    //~ no function that could return a choice
    //~ fix: match ==> match is_good
    note -> END;
} }
