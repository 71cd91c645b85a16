include!("../common.rs");

enum Verdict {
    Accept,
    Revise,
    Reject,
}

fn verdict(_: &Doc) -> Result<Verdict> {
    Ok(Verdict::Accept)
}

async fn judge(_: &Doc) -> (Update![Doc: score], bool) {
    (Doc::update().score(1), true)
}

graph! { Missing<Doc> {
    node note;
    START -> note -> match verdict { Verdict::Accept => END, Verdict::Revise => note };
    //~ `Verdict::Reject` not covered
    //~ fix: Verdict::Accept ==> Verdict::Accept | Verdict::Reject
} }

graph! { MissingInOwnChoice<Doc> {
    node judge;
    START -> judge -> match { true => END };
    //~ `false` not covered
    //~ fix: END ==> END, false => judge
} }

graph! { WrongPattern<Doc> {
    node note;
    START -> note -> match is_good { 1 => END, _ => note };
    //~ mismatched types
    //~ fix: 1 ==> true
} }

graph! { NotImported<Doc> {
    node note;
    START -> note -> match verdict { Accept => END, _ => note };
    //~ `Accept`
    //~ fix: Accept ==> Verdict::Accept
} }

graph! { OnlyOne<Doc> {
    node note;
    START -> note -> match each is_good { true => END, false => note };
    //~ need several values
    //~ fix: each ==>
} }
