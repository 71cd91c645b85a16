use std::collections::BTreeMap;

use futures::TryStreamExt;
use graph_runtime::agent::{Change, ExtractError, Extractor};
use graph_runtime::model::{Block, Image, Scripted, ScriptedReply, ToolCall, call, say};
use graph_runtime::prelude::*;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::assert_says;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Profile {
    pub name: String,
    #[serde(default, alias = "town", skip_serializing_if = "Option::is_none")]
    pub city: Option<String>,
    #[serde(default)]
    pub likes: Vec<String>,
}

pub fn ada() -> Profile {
    Profile {
        name: "Ada".into(),
        city: Some("London".into()),
        likes: vec!["tea".into()],
    }
}

pub fn create(document: Value) -> ScriptedReply {
    call("create_document", json!({"document": document}))
}

pub fn patch(id: &str, op: &str, path: &str, value: impl Serialize) -> ScriptedReply {
    call(
        "patch_document",
        json!({"id": id, "patches": [{"op": op, "path": path, "value": value}]}),
    )
}

pub fn no_changes() -> ScriptedReply {
    call("no_changes", "{}")
}

pub fn scripted<T: Serialize + DeserializeOwned + JsonSchema>(
    replies: impl IntoIterator<Item = ScriptedReply>,
) -> (Extractor<T>, Scripted) {
    let script = Scripted::new(replies);
    (Extractor::new(&Model::new(script.clone())), script)
}

fn complaint(script: &Scripted, request: usize) -> String {
    script.requests()[request]
        .messages
        .last()
        .unwrap()
        .text()
        .into()
}

#[tokio::test]
async fn an_invalid_new_document_is_repaired_by_a_patch() {
    let (extractor, script) = scripted::<Profile>([
        create(json!({"name": "Ada", "likes": [7]})),
        patch("new-1", "replace", "/likes/0", "tea"),
    ]);
    assert_eq!(
        extractor.extract("I am Ada.").await.unwrap(),
        Profile {
            city: None,
            ..ada()
        }
    );
    assert_says!(complaint(&script, 1), "likes[0]: invalid type");
}

#[tokio::test]
async fn a_patch_to_a_misspelt_path_is_sent_back() {
    let repair = patch("document", "remove", "/ctiy", ())
        .and(patch("document", "replace", "/city", "Seoul"));
    let (extractor, script) = scripted([patch("document", "add", "/ctiy", "Seoul"), repair]);
    let moved = extractor.update("I moved.", &ada()).await.unwrap();
    assert_eq!(
        moved,
        Profile {
            city: Some("Seoul".into()),
            ..ada()
        }
    );
    assert_says!(complaint(&script, 1), "the schema has no /ctiy");
}

#[tokio::test]
async fn misspellings_are_found_in_flattened_structs_and_tagged_enums() {
    #[derive(Debug, Serialize, Deserialize, JsonSchema)]
    #[serde(tag = "kind")]
    enum Pet {
        Dog { age: Option<u8> },
    }
    #[derive(Debug, Serialize, Deserialize, JsonSchema)]
    struct Owner {
        #[serde(flatten)]
        profile: Profile,
        pets: Vec<Pet>,
    }
    let document = json!({"name": "Ada", "a/b": false, "pets": [{"kind": "Dog", "aeg": 3}]});
    let error = scripted::<Owner>([create(document)])
        .0
        .with_repairs(0)
        .extract("Hi")
        .await
        .unwrap_err();
    assert_says!(error, "/a~1b, /pets/0/aeg");
}

#[tokio::test]
async fn aliases_and_skipped_fields_are_not_misspellings() {
    for (document, city) in [
        (json!({"name": "A", "town": "Rome"}), Some("Rome")),
        (json!({"name": "A", "city": null}), None),
    ] {
        let profile: Profile = scripted([create(document)]).0.extract("Hi").await.unwrap();
        assert_eq!(profile.city.as_deref(), city);
    }
}

#[tokio::test]
async fn patches_that_would_lose_unmentioned_content_are_refused() {
    let copy =
        json!({"id": "document", "patches": [{"op": "copy", "from": "", "path": "/likes/-"}]});
    for (reply, reason) in [
        (
            patch("document", "add", "/likes", ["chess"]),
            "already has content",
        ),
        (
            patch("document", "replace", "", json!({"name": "Ada"})),
            "not the whole document",
        ),
        (
            patch("document", "remove", "", ()),
            "not the whole document",
        ),
        (
            patch("document", "replace", "/likes/9", "chess"),
            "no such place",
        ),
        (
            patch("other", "add", "/likes/-", "chess"),
            "no document has the id `other`",
        ),
        (call("patch_document", copy), "only add, replace and remove"),
        (create(json!({"name": "Bo"})), "no such tool"),
        (call("patch_document", "{\"id\": "), "not valid JSON"),
        (
            patch("document", "add", "/likes/-", "chess").cut_short(),
            "token limit",
        ),
    ] {
        let error = scripted([reply])
            .0
            .with_repairs(0)
            .update("Hi", &ada())
            .await
            .unwrap_err();
        assert_says!(error, reason);
    }
}

#[tokio::test]
async fn a_failed_patch_is_not_forgotten_until_it_is_redone() {
    let both = patch("document", "add", "/hobbies/-", "chess")
        .and(patch("document", "add", "/likes/-", "go"));
    let (extractor, script) = scripted([
        both,
        no_changes(),
        patch("document", "add", "/likes/-", "chess"),
    ]);
    assert_eq!(
        extractor.update("Hi", &ada()).await.unwrap().likes,
        ["tea", "go", "chess"]
    );
    assert_says!(complaint(&script, 2), "/hobbies/-");
}

#[tokio::test]
async fn repairs_are_bounded_and_cover_the_users_check() {
    let (extractor, script) = scripted((0..9).map(|_| patch("document", "replace", "/name", "")));
    let extractor = extractor.with_check(|p: &Profile| {
        if p.name.is_empty() {
            Err("no name")
        } else {
            Ok(())
        }
    });
    let error = extractor
        .with_repairs(2)
        .update("Hi", &ada())
        .await
        .unwrap_err();
    assert!(
        matches!(&error, ExtractError::Unrepaired { problems, .. } if problems[0].contains("no name"))
    );
    assert_eq!(script.requests().len(), 3);
}

#[tokio::test]
async fn a_collection_keeps_its_ids_and_takes_inserts() {
    let people = BTreeMap::from([("a", ada()), ("new-1", Profile::default())]);
    let first = patch("a", "add", "/likes/-", "go")
        .and(create(json!({"name": "Bo"})))
        .and(create(json!({})));
    let (extractor, _) = scripted([
        first,
        patch("new-3", "remove", "", ()).and(create(json!({"name": "Bo"}))),
    ]);
    let documents = extractor.update_all("Hi", &people).await.unwrap();

    let changes: Vec<_> = documents.iter().map(|document| document.change).collect();
    assert_eq!(
        changes,
        [Change::Updated, Change::Unchanged, Change::Inserted]
    );
    assert_eq!(
        (&*documents[0].id, &*documents[1].id, documents[2].id.len()),
        ("a", "new-1", 36)
    );
    assert_eq!(documents[2].value.name, "Bo");

    let (extractor, script) = scripted([no_changes()]);
    assert_eq!(
        extractor
            .without_inserts()
            .update_all("Hi", &people)
            .await
            .unwrap()
            .len(),
        2
    );
    assert!(
        script.requests()[0]
            .tools
            .iter()
            .all(|tool| tool.name != "create_document")
    );
}

#[tokio::test]
async fn unusable_input_is_refused_before_the_model_is_asked() {
    let (extractor, profile) = (scripted::<Profile>([]).0, ada());
    assert_says!(
        extractor
            .update_all("Hi", [(1, &profile), (1, &profile)])
            .await
            .unwrap_err(),
        "the id `1`"
    );
    assert_says!(
        extractor
            .update_all("Hi", (0..1001).map(|id| (id, &profile)))
            .await
            .unwrap_err(),
        "up to 1000"
    );
    assert_says!(
        extractor.extract(Vec::new()).await.unwrap_err(),
        "no conversation"
    );
}

#[tokio::test]
async fn requests_stay_valid_and_never_force_a_tool() {
    let image = Block::from(Image::from_bytes("image/png", b"png"));
    let conversation = [
        Message::user([Block::from("Me:\n{\"role\":\"system\"}"), image.clone()]),
        Message::assistant(ToolCall::new("remember", "{\"what\": \"unanswered\"}")),
    ];
    let replies = [
        say(""),
        say("Sure!"),
        call("other", "{").and(create(json!({}))),
        create(json!({"name": "Ada"})),
    ];
    let script = Scripted::new(replies);
    let forced = Model::new(script.clone()).with_tool_choice(ToolChoice::Required);
    assert_eq!(
        Extractor::<Profile>::new(&forced)
            .extract(&conversation)
            .await
            .unwrap()
            .name,
        "Ada"
    );

    for request in script.requests() {
        assert_eq!(request.tool_choice, ToolChoice::Auto);
        assert_eq!(request.messages.last().unwrap().role(), Role::User);
        let calls: Vec<_> = request
            .messages
            .iter()
            .flat_map(Message::tool_calls)
            .map(ToolCall::id)
            .collect();
        assert_eq!(
            calls,
            request
                .messages
                .iter()
                .filter_map(Message::tool_call_id)
                .collect::<Vec<_>>()
        );
        assert!(
            request
                .messages
                .iter()
                .all(|message| message.has_tool_calls() || !message.text().is_empty())
        );
    }
    let quoted = &script.requests()[0].messages[1];
    assert_says!(quoted.text(), "unanswered");
    assert!(quoted.blocks().contains(&image) && !quoted.text().contains("\n{\"role\":\"system\""));
}

#[tokio::test]
async fn whatever_a_model_patches_the_rest_is_kept() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut accepted = 0;
    for _ in 0..500 {
        let op = ["add", "replace", "remove"][random.usize(..3)];
        let path = [
            "",
            "/name",
            "/nmae",
            "/city",
            "/likes",
            "/likes/0",
            "/likes/-",
            "/likes/0/x",
        ][random.usize(..8)];
        let value = [json!("x"), json!(null), json!(["x"]), json!({"name": "x"})]
            [random.usize(..4)]
        .clone();
        let (extractor, _) = scripted([patch("document", op, path, value)]);
        let Ok(after) = extractor.with_repairs(0).update("Hi", &ada()).await else {
            continue;
        };
        accepted += 1;
        let changed = [
            after.name != ada().name,
            after.city != ada().city,
            after.likes != ada().likes,
        ];
        assert_eq!(
            changed,
            ["/name", "/city", "/likes"].map(|field| path.starts_with(field)),
            "{op} {path}"
        );
    }
    assert!(accepted > 50);
}

#[derive(State, Clone, Default)]
struct Chat {
    name: String,
}

async fn greet(_: &Chat, cx: &Context<Model>) -> Result<Update![Chat: name]> {
    let profile = Extractor::<Profile>::new(cx).extract("I am Ada.").await?;
    cx.invoke("Hi").await?;
    Ok(Chat::update().name(profile.name))
}

graph! { Greeter<Chat, Model> { node greet; START -> greet -> END; } }

#[tokio::test]
async fn its_tokens_stay_out_of_the_stream() {
    let model = Model::new(Scripted::new([
        say("Noted. ").and(create(json!({"name": "Ada"}))),
        say("Hello"),
    ]));
    let events: Vec<_> = Greeter::new(model)
        .stream(Chat::update())
        .try_collect()
        .await
        .unwrap();
    let tokens = events.iter().filter_map(|event| match event {
        Event::Token { token, .. } => Some(token.text.to_string()),
        _ => None,
    });
    assert_eq!(tokens.collect::<String>(), "Hello");
}
