use graph_runtime::prelude::*;

#[derive(Deserialize)]
//~ fix: Deserialize ==> Deserialize, schemars::JsonSchema
struct City;

#[tool]
fn weather(_city: City) {}
//~ `City: JsonSchema` is not satisfied

#[derive(Debug)]
//~ fix: Debug ==> Serialize
struct Receipt;

#[tool]
async fn pay() -> Result<Receipt> {
    //~ a tool cannot return `Receipt`
    Ok(Receipt)
}

#[tool]
fn backwards() -> (Update![AgentState: answer], u8) {
    //~ a tool that writes to the state cannot return
    //~ fix: (Update![AgentState: answer], u8) ==> (u8, Update![AgentState: answer])
    Default::default()
}

#[tool]
async fn local() {
    //~ future cannot be sent between threads safely
    let _shared = std::rc::Rc::new(1);
    //~ fix: rc::Rc ==> sync::Arc
    std::future::ready(()).await;
}

fn main() {}
