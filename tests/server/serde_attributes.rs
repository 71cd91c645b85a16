//! Serde's and schemars' attributes on a state, with and without their derives.

use crate::site::Site;
use graph_runtime::prelude::*;
use graph_runtime::server::Server;
use graph_runtime::state::Migration;
use serde_json::Value;

macro_rules! serve {
    ($backend:expr, $graph:ty) => {
        Site::start(Server::new($backend).graph("g", async |_| Ok(<$graph>::new()))).await
    };
}

fn run(input: Value) -> Value {
    json!({"assistant_id": "g", "input": input, "stream_mode": ["updates"]})
}

fn keys(object: &Value) -> Vec<&str> {
    object
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect()
}

#[tokio::test]
async fn every_rule_of_rename_all_gives_serdes_own_names() {
    macro_rules! check {
        ($($rule:literal)*) => {$({
            #[derive(State, Clone, Default, Serialize)]
            #[serde(rename_all = $rule, deny_unknown_fields)]
            struct Odd {
                two_words: u8,
                r#type: u8,
                _leading: u8,
                line_2_of_é: u8,
                #[serde(rename = "own_name")]
                renamed: u8,
            }
            graph! { Echo<Odd> { START -> END; } }
            let own = json!(Odd { two_words: 1, r#type: 2, _leading: 3, line_2_of_é: 4, renamed: 5 });
            assert_eq!(serve!(InMemory::new(), Echo).post("/runs/wait", run(own.clone())).await, own);
        })*};
    }
    check!("lowercase" "UPPERCASE" "PascalCase" "camelCase" "snake_case");
    check!("SCREAMING_SNAKE_CASE" "kebab-case" "SCREAMING-KEBAB-CASE");
}

#[tokio::test]
async fn a_key_is_read_and_sent_under_the_name_for_that_side() {
    #[derive(State, Clone, Default)]
    #[cfg_attr(
        all(),
        serde(rename_all(serialize = "camelCase", deserialize = "kebab-case"))
    )]
    #[serde(
        rename = "Basket",
        expecting = "a basket",
        crate = "graph_runtime::serde",
        bound = "",
        default
    )]
    struct Cart {
        #[reducer(sum)]
        total_cents: u32,
        #[cfg_attr(all(), serde(rename(deserialize = "who"), alias = "buyer"))]
        user_name: String,
    }
    fn charge() -> Update![Cart: total_cents] {
        Cart::update().total_cents(5)
    }
    graph! { Shop<Cart> { node charge; START -> charge -> END; } }
    let site = serve!(InMemory::new(), Shop);
    for input in [
        json!({"total-cents": 1, "who": "ada"}),
        json!({"totalCents": 1, "userName": "ada"}),
        json!({"total_cents": 1, "buyer": "ada"}),
    ] {
        assert_eq!(
            site.post("/runs/wait", run(input)).await,
            json!({"totalCents": 6, "userName": "ada"})
        );
    }
    let mut events = site.stream("POST /runs/stream", run(json!({}))).await;
    assert_eq!(
        events.find("updates").await.data,
        json!({"charge": {"totalCents": 5}})
    );
    site.refuses(
        "POST /runs/wait",
        run(json!({"total_cents": 1, "totalCents": 1})),
        422,
        "twice",
    )
    .await;
    site.refuses(
        "POST /runs/wait",
        run(json!(1)),
        422,
        "a basket; the keys are `total-cents`, `who`",
    )
    .await;
    let schemas = site.get("/assistants/g/schemas").await;
    assert_eq!(
        keys(&schemas["input_schema"]["properties"]),
        ["total-cents", "who"]
    );
    assert_eq!(
        keys(&schemas["output_schema"]["properties"]),
        ["totalCents", "userName"]
    );
    assert_eq!(schemas["state_schema"]["title"], "Basket");
}

#[tokio::test]
async fn rename_all_leaves_stored_threads_and_their_migrations_alone() {
    macro_rules! shop {
        ($graph:ident, $(#[$attribute:meta])* $state:ident) => {
            #[derive(State, Clone, Default)]
            $(#[$attribute])*
            struct $state {
                #[reducer(sum)]
                total_price: u32,
                is_agreed: bool,
            }
            impl $state {
                fn charge(&self) -> Update![Self: total_price] {
                    Self::update().total_price(2)
                }
                async fn ask(&self, cx: &Context) -> Result<Update![Self: is_agreed]> {
                    Ok(Self::update().is_agreed(cx.interrupt(()).await?))
                }
            }
            graph! { $graph<$state> { node charge = $state::charge, ask = $state::ask; START -> [charge, ask] -> END; } }
        };
    }
    fn to_cents(stored: &mut Migration) -> Result<()> {
        stored.convert("total_price", |euros: u32| Ok(euros * 100))
    }
    shop!(Before, Old);
    shop!(
        After,
        #[serde(rename_all = "camelCase")]
        #[state(version = 1, migrate = to_cents)]
        New
    );

    let memory = InMemory::new();
    let before = serve!(memory.clone(), Before);
    let thread = before.post("/threads", json!({})).await["thread_id"]
        .as_str()
        .unwrap()
        .to_owned();
    let path = format!("/threads/{thread}/runs/wait");
    before.post(&path, run(json!({"total_price": 1}))).await;
    let resume = json!({"assistant_id": "g", "command": {"resume": true}});
    assert_eq!(
        serve!(memory, After).post(&path, resume).await,
        json!({"totalPrice": 300, "isAgreed": true})
    );
}

#[tokio::test]
async fn a_key_is_left_out_of_values_but_not_of_the_update_that_clears_it() {
    #[derive(State, Clone, Default)]
    struct Form {
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<String>,
        #[serde(default = "three")]
        tries: u8,
    }
    fn three() -> u8 {
        3
    }
    fn clear(form: &Form) -> Update![Form: note] {
        Form::update().note(form.note.clone().filter(|note| note != "drop"))
    }
    graph! { Fill<Form> { node clear; START -> clear -> END; } }
    let site = serve!(InMemory::new(), Fill);
    let kept = json!({"note": "keep", "tries": 0});
    assert_eq!(site.post("/runs/wait", run(kept.clone())).await, kept);
    assert_eq!(
        site.post("/runs/wait", run(json!({"note": "drop"}))).await,
        json!({"tries": 3})
    );
    let mut events = site
        .stream("POST /runs/stream", run(json!({"note": "drop"})))
        .await;
    assert_eq!(
        events.find("updates").await.data,
        json!({"clear": {"note": null}})
    );
}

#[tokio::test]
async fn ignored_attributes_are_left_to_serdes_own_derives() {
    #[derive(State, Clone, Default, Serialize)]
    #[serde(tag = "type", rename_all = "camelCase")]
    #[state(ignore_serde(tag, flatten, rename_all))]
    struct Record {
        #[serde(flatten)]
        extra_fields: std::collections::BTreeMap<String, u8>,
    }
    graph! { Echo<Record> { START -> END; } }
    let input = json!({"extra_fields": {"a": 1}});
    assert_eq!(
        serve!(InMemory::new(), Echo)
            .post("/runs/wait", run(input.clone()))
            .await,
        input
    );
}

#[tokio::test]
async fn schemars_attributes_describe_the_state_and_its_keys() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Shapeless(u8);
    #[derive(State, Clone, Default)]
    #[schemars(title = "A review", description = "Of one book.")]
    struct Review {
        #[schemars(range(max = 5), description = "Out of five.")]
        stars: u8,
        #[schemars(description = "Anything.")]
        free: Shapeless,
        #[schemars(with = "bool")]
        other: Shapeless,
        #[schemars(skip)]
        unlisted: u8,
        #[reducer(messages)]
        #[schemars(description = "The talk.")]
        messages: Vec<Message>,
    }
    #[derive(State, Clone, Default, JsonSchema)]
    #[schemars(crate = "graph_runtime::schemars", deny_unknown_fields)]
    struct Derived {
        #[schemars(length(max = 3))]
        code: String,
    }
    graph! { Rate<Review> { START -> END; } }
    graph! { Code<Derived> { START -> END; } }

    let schema = &serve!(InMemory::new(), Rate)
        .get("/assistants/g/schemas")
        .await["input_schema"];
    assert_eq!(
        [&schema["title"], &schema["description"]],
        ["A review", "Of one book."]
    );
    let shapes = &schema["properties"];
    assert_eq!(keys(shapes), ["free", "messages", "other", "stars"]);
    assert_eq!(
        [&shapes["stars"]["maximum"], &shapes["stars"]["description"]],
        [&json!(5), &json!("Out of five.")]
    );
    assert_eq!(
        [&shapes["free"], &shapes["other"]],
        [
            &json!({"description": "Anything."}),
            &json!({"type": "boolean"})
        ]
    );
    assert_eq!(
        [
            &shapes["messages"]["type"],
            &shapes["messages"]["description"]
        ],
        ["array", "The talk."]
    );
    let schema = &serve!(InMemory::new(), Code)
        .get("/assistants/g/schemas")
        .await["state_schema"];
    assert_eq!(
        schema["properties"]["code"],
        json!({"type": "string", "maxLength": 3})
    );
}
