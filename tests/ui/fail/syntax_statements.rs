include!("../common.rs");

graph! { NoSemicolon<Doc> {
    node note, summarise
    START -> note -> summarise -> END;
    //~ expected `;`
    //~ fix: START ==> ; START
} }

graph! { WrongArrow<Doc> {
    node note;
    START => note -> END;
    //~ expected `->`
    //~ fix: => ==> ->
} }

graph! { WrongKeyword<Doc> {
    nodes note, summarise;
    //~ did you mean `node`?
    //~ fix: nodes ==> node
    START -> note -> summarise -> END;
} }

graph! { Quoted<Doc> {
    node note;
    START -> "note" -> END;
    //~ write it without quotes
    //~ fix: "note" ==> note
} }

graph! { NoBrackets<Doc> {
    node note, summarise;
    START -> note, summarise -> END;
    //~ go in brackets
    //~ fix: note, summarise ==> [note, summarise]
} }

graph! { EmptyList<Doc> {
    node note;
    START -> note -> [];
    //~ this list is empty
    //~ fix: [] ==> END
} }

graph! { ClosureNode<Doc> {
    node note = |doc| note(doc);
    //~ cannot read what node `note` runs
    //~ fix: = |doc| note(doc) ==>
    START -> note -> END;
} }

graph! { CalledNode<Doc> {
    node first = note();
    //~ without calling it
    //~ fix: () ==>
    START -> first -> END;
} }

graph! { SendToMany<Doc> {
    node study;
    START -> send(sources) -> [study] -> END;
    //~ `send` needs one node
    //~ fix: [study] ==> study
} }

graph! { TwoInputs<Doc> {
    input: [topic];
    input: [score];
    //~ `input` is given twice
    //~ fix: input: [score]; ==>
    START -> END;
} }

graph! { BareOutput<Doc> {
    output: summary;
    //~ `output: [first_key, second_key];`
    //~ fix: summary ==> [summary]
    START -> END;
} }

graph! { KeyTwice<Doc> {
    node child = graph BareOutput(topic, topic = summary);
    //~ key `topic` is given twice
    //~ fix: topic, ==>
    START -> child -> END;
} }

fn read(output: BareOutputOutput) -> String {
    output.summary
}
