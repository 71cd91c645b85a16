include!("../common.rs");

use std::sync::Mutex;

async fn holds_a_lock(_: &Doc, cx: &Context<Mutex<u32>>) {
    let mut calls = cx.lock().unwrap();
    std::future::ready(()).await;
    //~ future cannot be sent between threads safely
    //~ fix: std::future::ready(()).await; ==>
    *calls += 1;
}

graph! { Locks<Doc, Mutex<u32>> {
    node holds_a_lock;
    START -> holds_a_lock -> END;
} }

struct Deps {
    calls: std::cell::Cell<u32>,
}

graph! { Shares<Doc, Deps> {
    //~ shared between threads
    //~ fix: std::cell::Cell ==> Mutex
    node note, summarise;
    START -> [note, summarise] -> END;
} }
