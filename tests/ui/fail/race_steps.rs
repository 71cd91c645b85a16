include!("../common.rs");

graph! { Uneven<Doc> {
    node fetch = note, clean = note, quick = summarise, slow = note, deep = summarise;
    //~ steps: START -> [fetch, slow] -> [clean, deep] -> [deep, quick]
    START -> fetch -> clean -> quick -> END;
    START -> slow -> deep;
    clean -> deep -> END;
    //~ fix: clean -> deep ==> deep
} }

graph! { Looping<Doc> {
    node draft = summarise, review = note, wait = pass, rest = pass, title = summarise;
    //~ nodes `draft` and `title`
    START -> draft -> review -> match is_good { true => END, false => draft };
    START -> wait -> rest -> title -> END;
    //~ fix: wait -> rest -> title ==> wait -> title -> rest
} }

graph! { Joining<Doc> {
    node a = note, b = note, c = note, merged = summarise, aside = summarise;
    //~ nodes `merged` and `aside`
    START -> [a, b];
    b -> c -> aside -> END;
    [a, c] -> merged -> END;
    //~ fix: [a, c] ==> [a, aside]
} }

graph! { Each<Doc> {
    node short = summarise, long = summarise;
    //~ nodes `short` and `long`
    START -> match each |doc| doc.notes.first().map(|note| note.len() < 80) { true => short, false => long };
    //~ fix: each |doc| doc.notes.first().map(|note| note.len() < 80) ==> is_good
    short -> END;
    long -> END;
} }

fn excuse(_: Error, doc: &Doc) -> Update![Doc: summary] {
    summarise(doc)
}

graph! { Handling<Doc> {
    #[on_error(excuse)]
    node fetch = note;
    node excuse, note, summarise;
    //~ nodes `excuse` and `summarise`
    START -> [fetch, note];
    note -> summarise -> END;
    //~ fix: note -> summarise ==> note -> END; fetch -> summarise
    fetch -> END;
    excuse -> END;
} }

graph! { Deferring<Doc> {
    node note;
    #[defer]
    node early = summarise, late = summarise;
    //~ nodes `early` and `late`
    START -> [early, note];
    note -> late -> END;
    early -> END;
    //~ fix: early -> END ==> early -> late
} }
