include!("../common.rs");

struct Source;

fn visit(_: Source) {}

fn certainty(_: &Doc) -> f64 {
    //~ fix: f64 ==> u8
    Default::default()
}

graph! { Policies<Doc> {
    #[timeout(30s)]
    //~ a timeout cannot stop `note`
    //~ fix: #[timeout(30s)] ==>
    node note;

    #[cache(key = certainty)]
    //~ cannot be a cache key
    node summarise;

    #[retry]
    //~ `Source` is not `Clone`
    //~ fix: struct Source ==> #[derive(Clone)] struct Source
    node visit;

    #[retry(attempts = "3")]
    //~ mismatched types
    //~ fix: "3" ==> 3
    node last = note;

    #[cache(key = is_good)]
    //~ borrows the payload first
    //~ fix: is_good ==> String::len
    node study;

    START -> send(sources) -> study -> END;
    START -> note -> summarise -> send(|_| [Source]) -> visit -> last -> END;
} }
