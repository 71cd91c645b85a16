include!("../common.rs");

graph! { NoArms<Doc> {
    START -> match is_good {};
    //~ has no arms
    //~ fix: {} ==> { _ => END }
} }

graph! { ThinArrow<Doc> {
    node note;
    START -> note -> match is_good { true -> END, false => note };
    //~ `pattern => node`
    //~ fix: true -> ==> true =>
} }

graph! { NoComma<Doc> {
    node note;
    START -> note -> match is_good { true => END false => note };
    //~ expected `,`
    //~ fix: END ==> END,
} }

graph! { LongArm<Doc> {
    node note;
    START -> match is_good { true => END, false => note -> END };
    //~ an arm cannot go on past its node
    //~ fix: -> END }; ==> }; note -> END;
} }

graph! { PastTheMatch<Doc> {
    node note;
    START -> match is_good { true => END, false => note } -> END;
    //~ cannot go on after a `match`
    //~ fix: } -> ==> }; note ->
} }

graph! { BadPattern<Doc> {
    node note;
    START -> note -> match |doc| doc.score { > 7 => END, _ => note };
    //~ cannot read this arm
    //~ fix: > 7 ==> 8..
} }

graph! { CalledRouter<Doc> {
    node note;
    START -> note -> match is_good(&state) { true => END, false => note };
    //~ without calling it
    //~ fix: (&state) ==>
} }

graph! { NoClosure<Doc> {
    START -> match doc.score { _ => END };
    //~ needs a function here
    //~ fix: doc.score ==> |doc| doc.score
} }

graph! { GreedyClosure<Doc> {
    START -> match |doc, _, _| doc.score { _ => END };
    //~ too many parameters
    //~ fix: , _, _ ==>
} }
