include!("../common.rs");

graph! { Notes<Doc> {
    node note;
    START -> note -> END;
} }

fn open() {
    let _ = Notes::new().thread("user-1");
    //~ this graph has no checkpointer
    //~ fix: .thread ==> .with_checkpointer(InMemory::new()).thread
}

#[derive(Clone, Default)]
struct Client;

#[derive(State, Clone, Default)]
struct Session {
    client: Option<Client>,
}

graph! { Connect<Session> { START -> END; } }

graph! { Outer<Doc> {
    node connect = graph Connect();
    START -> connect -> END;
} }

fn save() {
    let _ = Connect::new().with_checkpointer(InMemory::new());
    //~ a checkpointer cannot store
    let _ = Outer::new().with_checkpointer(InMemory::new());
    //~ a checkpointer cannot store
    //~ fix: struct Client ==> #[derive(Serialize, Deserialize)] struct Client
}
