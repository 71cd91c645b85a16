include!("../common.rs");

#[derive(State, Clone, Default)]
struct Search {
    query: String,
    found: Vec<String>,
    scratch: String,
}

graph! { Lookup<Search> {
    input: [query];
    output: [found];
    START -> END;
} }

graph! { Parent<Doc> {
    node a = graph Lookup(qery = topic);
    //~ no field `qery`
    //~ fix: qery ==> query
    node b = graph Lookup(query = topik);
    //~ no field `topik`
    //~ fix: topik ==> topic
    node c = graph Lookup -> (nots = found);
    //~ no field `nots`
    //~ fix: nots ==> notes
    node d = graph Lookup -> (notes = fond);
    //~ no field `fond`
    //~ fix: fond ==> found
    node e = graph Lookup(scratch = topic);
    //~ does not list it as an input
    //~ fix: scratch ==> query
    node f = graph Lookup -> (summary = scratch);
    //~ does not list it as an output
    //~ fix: summary = scratch ==> notes = found
    START -> [a, b, c, d, e, f] -> END;
} }
