include!("../common.rs");

fn adds_one(_: &Doc) -> Update![Doc: notes] {
    Doc::update().notes(String::from("noted"))
    //~ put a single item in brackets
    //~ fix: String::from("noted") ==> ["noted"]
}

async fn only_stops(cx: &Context) -> Result<()> {
    cx.interrupt("Go on?").await?;
    //~ name the answer's type
    //~ fix: cx.interrupt ==> let _: bool = cx.interrupt
    Ok(())
}

graph! { Notes<Doc> {
    node note;
    START -> note -> END;
} }

async fn runs_without_a_thread(notes: Notes<Saved>) -> Result<()> {
    notes.invoke(Doc::update()).await?;
    //~ a run outside a thread would save nothing
    //~ fix: notes.invoke ==> notes.thread("1").invoke
    Ok(())
}

async fn resumes_with_a_value(thread: Thread<Notes>, question: Interrupt) -> Result<()> {
    thread.resume(true).await?;
    //~ an answer names its question
    //~ fix: true ==> [question.answer(true)]
    Ok(())
}

graph! { Doc<Doc> { START -> END; } }
//~ needs a name of its own
//~ fix: Doc<Doc> ==> DocGraph<Doc>

graph! { SendsByName<Doc> {
    node study;
    START -> send(study, sources) -> END;
    //~ `send` takes one function
    //~ fix: send(study, sources) ==> send(sources) -> study
} }

graph! { RoutesByName<Doc> {
    node note;
    START -> match is_good { "note" => note, "end" => END, _ => END };
    //~ the arms of this `match` are text
    //~ fix: is_good ==> |doc| doc.topic.clone()
    note -> END;
} }
