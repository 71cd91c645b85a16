include!("../common.rs");

#[derive(State, Clone, Default)]
struct Search {
    query: String,
    limit: u8,
    found: Vec<String>,
}

struct Mailer;

graph! { Lookup<Search> { START -> END; } }
graph! { Mail<Doc, Mailer> { START -> END; } }

graph! { Parent<Doc> {
    node a = graph Lookup;
    //~ this subgraph's state is `Search`
    //~ fix: Lookup ==> Lookup(query = topic)
    node b = graph Lookup(limit = score);
    //~ a key of type `u32` to one of type `u8`
    //~ fix: limit = score ==> query = topic
    node c = graph Lookup -> (summary = found);
    //~ this passes a key of type `Vec<
    //~ fix: summary ==> notes
    node d = graph Lookup(found = notes) -> (notes = found);
    //~ needs the same reducer
    //~ fix: (notes = ==> (replace_notes =
    node e = graph Mail;
    //~ needs the dependencies `Mailer`
    //~ fix: Parent<Doc> ==> Parent<Doc, Mailer>
    node f = graph Search;
    //~ `Search` is not a graph
    //~ fix: Search ==> Mail
    node g = Mail;
    //~ graph Mail
    //~ fix: Mail ==> graph Mail
    node h = graph Lookup -> (notes = found);
    START -> a -> b -> c -> d -> e -> f -> g -> send(sources) -> h -> END;
    //~ a subgraph takes its input
    //~ fix: send(sources) ==> send(|doc| doc.notes.iter().map(|note| Search::update().query(note)))
} }
