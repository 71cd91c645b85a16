include!("../common.rs");

fn recover(_: Error) {}

graph! { WorkerAndPlain<Doc> {
    node note, study;
    START -> send(sources) -> study -> END;
    START -> note -> study;
    //~ cannot also be reached by a plain edge
    //~ fix: -> study ==> -> END
} }

graph! { WorkerAndHandler<Doc> {
    #[on_error(study)]
    //~ cannot also be an error handler
    //~ fix: #[on_error(study)] ==>
    node note;
    node study;
    START -> note -> send(sources) -> study -> END;
} }

graph! { OwnHandler<Doc> {
    #[on_error(note)]
    //~ cannot handle its own errors
    //~ fix: on_error(note) ==> retry
    node note;
    START -> note -> END;
} }

graph! { EndAsHandler<Doc> {
    #[on_error(END)]
    //~ `END` cannot handle an error
    //~ fix: (END)] ==> (ignore)]
    node note;
    //~ fix: node note; ==> node note; node ignore = pass; ignore -> END;
    START -> note -> END;
} }

graph! { MisspeltHandler<Doc> {
    #[on_error(recovr)]
    //~ did you mean `recover`?
    //~ fix: recovr ==> recover
    node note;
    node recover;
    START -> note -> END;
    recover -> END;
} }

graph! { DeferredWorker<Doc> {
    #[defer]
    //~ cannot be deferred
    //~ fix: #[defer] ==>
    node study;
    START -> send(sources) -> study -> END;
} }

graph! { PassWorker<Doc> {
    node study = pass;
    START -> send(sources) -> study -> END;
    //~ cannot take sent items
    //~ fix: = pass ==>
} }

graph! { SendFromNowhere<Doc> {
    node study;
    send(sources) -> study -> END;
    //~ nothing leads to this `send`
    //~ fix: send ==> START -> send
} }
