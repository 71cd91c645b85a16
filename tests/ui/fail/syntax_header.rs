include!("../common.rs");

graph! { NoState {
    //~ a graph is written `Name<State>
    //~ fix: NoState ==> NoState<Doc>
    node note;
    START -> note -> END;
} }

graph! { pub struct WithStruct<Doc> {
    //~ a graph is written `Name<State>
    //~ fix: struct ==>
    node note;
    START -> note -> END;
} }

fn build() -> (NoState, WithStruct) {
    (NoState::new(), WithStruct::new())
}
