use graph_runtime::model::*;
use serde_json::json;

use crate::texts;

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct City {
    name: String,
}

#[tokio::test]
async fn a_misfit_goes_back_to_the_model_with_its_reason() {
    let script = Scripted::new([say("{}"), say("```json\n{\"name\": \"Seoul\"}\n```")]);
    let city: City = Model::new(script.clone())
        .structured()
        .invoke("Which city?")
        .await
        .unwrap();
    assert_eq!(city.name, "Seoul");

    let repair = &script.requests()[1];
    assert_eq!(texts(&repair.messages[..2]), ["Which city?", "{}"]);
    assert!(repair.messages[2].text().contains("missing field `name`"));
    assert_eq!(
        repair.output_schema.as_ref().unwrap()["required"],
        json!(["name"])
    );
}

#[tokio::test]
async fn repairs_are_bounded() {
    let script = Scripted::new([say("no"), say("still no"), say("unused")]);
    let error = Model::new(script.clone())
        .structured::<City>()
        .with_repairs(1)
        .invoke("Go")
        .await
        .unwrap_err();
    assert!(matches!(error, ModelError::InvalidOutput { reply, .. } if reply.text() == "still no"));
    assert_eq!(script.remaining(), 1);
}

#[tokio::test]
async fn a_type_that_is_no_object_is_asked_for_inside_one() {
    let script = Scripted::new([say(json!({"value": ["a"]})), say(json!(["b"]))]);
    let topics = Model::new(script.clone()).structured::<Vec<String>>();
    assert_eq!(
        [
            topics.invoke("Go").await.unwrap(),
            topics.invoke("Go").await.unwrap()
        ],
        [["a"], ["b"]]
    );
    assert_eq!(
        script.requests()[0].output_schema.as_ref().unwrap()["properties"]["value"]["type"],
        "array"
    );
}

#[tokio::test]
async fn a_cut_reply_and_a_failed_check_are_misfits() {
    let script = Scripted::new([say(12).cut_short(), say(7), say(2)]);
    let even = Model::new(script.clone())
        .structured::<u32>()
        .with_check(|n| if n % 2 == 0 { Ok(()) } else { Err("odd") });
    assert_eq!(
        tokio::spawn(async move { even.invoke("Go").await })
            .await
            .unwrap()
            .unwrap(),
        2
    );
    let sent = texts(&script.requests()[2].messages);
    assert!(sent[2].contains("token limit") && sent[4].contains("odd"));
}
