include!("../common.rs");

#[derive(State, Clone, Default)]
#[serde(transparent)]
//~ `transparent` cannot apply to a state
//~ fix: #[serde ==> #[state(ignore_serde(transparent))] #[serde
struct Wrapper {
    inner: u8,
}

#[derive(State, Clone, Default)]
#[serde(tag = "type", from = "u8", into = "u8", try_from = "u8", remote = "Doc", untagged)]
//~ `tag` cannot apply to a state
//~ `from` cannot apply to a state
//~ `into` cannot apply to a state
//~ check the state with `#[state(validate = your_function)]`
//~ `remote` cannot apply to a state
//~ `untagged` is not a serde attribute of a state
//~ fix: tag = "type", from = "u8", into = "u8", try_from = "u8", remote = "Doc", untagged ==> default
struct Whole {
    inner: u8,
}

#[derive(State, Clone, Default)]
#[serde(rename_all = "camelcase", skip)]
//~ did you mean `camelCase`?
//~ move it to a field
//~ fix: camelcase", skip ==> camelCase"
struct Fields {
    #[cfg_attr(all(), serde(flatten))]
    //~ `flatten` cannot apply to a key
    //~ fix: flatten ==> default
    extra: std::collections::BTreeMap<String, u8>,
    #[serde(borrow, getter = "Doc::topic")]
    //~ `borrow` cannot apply to a key
    //~ `getter` cannot apply to a key
    //~ fix: borrow, getter = "Doc::topic" ==> default
    text: std::borrow::Cow<'static, str>,
    #[serde(alais = "old")]
    //~ did you mean `alias`?
    //~ fix: alais ==> alias
    new: u8,
    #[serde(rename = other)]
    //~ expected string literal
    //~ fix: other ==> "other"
    bare: u8,
    #[serde(alias = "new")]
    //~ keys `new` and `twin` both go by the name "new"
    //~ fix: "new" ==> "former"
    twin: u8,
}

fn never(_: &u8) -> bool {
    false
}

#[derive(State, Clone, Default)]
struct Functions {
    #[serde(default = "String::new")]
    //~ expected `u8`, found `String`
    //~ fix: String::new ==> u8::default
    tries: u8,
    #[serde(skip_serializing_if = "never")]
    //~ expected `&u8`, found `&String`
    //~ fix: never ==> String::is_empty
    note: String,
}

graph! { Quiet<Fields> { output: [extra]; START -> END; } }
