include!("../common.rs");

graph! { Attributes<Doc> {
    #[retyr]
    //~ did you mean `retry`?
    //~ fix: retyr ==> retry
    #[interrupt_before]
    //~ did you mean `pause_before`?
    //~ fix: interrupt ==> pause
    #[defer(true)]
    //~ takes no arguments
    //~ fix: (true) ==>
    #[cache]
    //~ `cache` needs a key
    //~ fix: cache ==> cache(key = is_good)
    node a = note;

    #[retry(atempts = 3)]
    //~ did you mean `attempts`?
    //~ fix: atempts ==> attempts
    #[cache(key = is_good, tll = 5m)]
    //~ did you mean `ttl`?
    //~ fix: tll ==> ttl
    #[pause_after] #[pause_after]
    //~ is given twice
    //~ fix: #[pause_after] ==>
    node b = note;

    #[retry(attempts = 0)]
    //~ at least one attempt
    //~ fix: 0 ==> 1
    #[alias("old")]
    //~ cannot read this `alias` attribute
    //~ fix: "old" ==> old
    node c = note;

    #[retry(backoff = 30)]
    //~ this is not a duration
    //~ fix: 30 ==> 30s
    node d = note;

    #[retry(3)]
    //~ `#[retry(attempts = 3)]`
    //~ fix: 3 ==> attempts = 3
    node e = note;

    #[defer]
    //~ only a node takes attributes
    //~ fix: #[defer] ==>
    START -> a -> b -> c -> d -> e -> END;
} }
