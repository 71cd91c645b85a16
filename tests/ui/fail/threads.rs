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

struct Job;

fn work(_: Job) {}

graph! { Farm<Doc> {
    node work;
    START -> send(|_| [Job]) -> work -> END;
} }

graph! { Estate<Doc> {
    node farm = graph Farm;
    START -> farm -> END;
} }

fn save_jobs() {
    let _ = Farm::new().with_checkpointer(InMemory::new());
    //~ cannot store the items that are sent to node `work`
    let _ = Estate::new().with_checkpointer(InMemory::new());
    //~ cannot store the items that are sent to node `work`
    //~ fix: struct Job ==> #[derive(Serialize, Deserialize)] struct Job
}
