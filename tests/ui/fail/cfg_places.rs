include!("../common.rs");

graph! { Arms<Doc> {
    node note;
    START -> note -> match is_good { #[cfg(all())] true => END, false => note };
    //~ an attribute goes on a whole statement
    //~ fix: #[cfg(all())] ==>
} }

graph! { Lists<Doc> {
    output: [topic, #[cfg(all())] notes];
    //~ an attribute goes on a whole statement
    //~ fix: #[cfg(all())] ==>
    node note, summarise;
    START -> [note, #[cfg(all())] summarise] -> END;
    //~ an attribute goes on a whole statement
    //~ fix: #[cfg(all())] ==>
} }

graph! { Absent<Doc> {
    #[cfg(any())]
    node summarise;
    node note;
    START -> note -> END;
    note -> summarise -> END;
    //~ unknown node `summarise`
    //~ fix: note -> ==> #[cfg(any())] note ->
} }

#[tool]
fn twins(#[cfg(all())] _size: u8, size: u8) -> u8 {
    //~ two arguments are named `size`
    //~ fix: all ==> any
    size
}
