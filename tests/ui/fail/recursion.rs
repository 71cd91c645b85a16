include!("../common.rs");

graph! { Again<Doc> {
    node again = graph Again;
    //~ cannot contain itself
    //~ fix: graph Again ==> note
    START -> again -> END;
} }
