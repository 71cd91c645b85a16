//! The same run as a Restate virtual object, whose key is the thread.
//!
//! `restate PORT`

use restate_sdk::prelude::*;
use serde_json::{Value, json};
use serving::{STEPS, reply};

struct Agent;

#[object]
impl Agent {
    #[handler]
    async fn wait(&self, ctx: ObjectContext<'_>, request: Json<Value>) -> Result<Json<Value>, HandlerError> {
        let mut messages = ctx.get::<Json<Vec<Value>>>("messages").await?.map(Json::into_inner).unwrap_or_default();
        messages.push(request.into_inner()["input"]["messages"][0].take());
        for step in 0..STEPS {
            messages.push(ctx.run(|| async move { Ok(Json(reply(step))) }).await?.into_inner());
        }
        ctx.set("messages", Json(messages.clone()));
        Ok(Json(json!({ "messages": messages })))
    }
}

#[tokio::main]
async fn main() {
    let address = format!("127.0.0.1:{}", std::env::args().nth(1).unwrap());
    HttpServer::new(Endpoint::builder().bind(Agent).build()).listen_and_serve(address.parse().unwrap()).await;
}
