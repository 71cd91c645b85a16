//! No input makes a macro panic, or write something that is not Rust. Valid inputs are damaged at random.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::quote;

const ROUNDS: u64 = 1500;

fn all_tokens(stream: TokenStream, found: &mut Vec<TokenTree>) {
    for token in stream {
        if let TokenTree::Group(group) = &token {
            all_tokens(group.stream(), found);
        }
        found.push(token);
    }
}

/// Drops, doubles or replaces about one in `rarity` tokens.
fn damage(
    stream: TokenStream,
    spares: &[TokenTree],
    rarity: usize,
    rng: &mut fastrand::Rng,
) -> TokenStream {
    let mut damaged = Vec::new();
    for token in stream {
        let token = match token {
            TokenTree::Group(group) => Group::new(
                group.delimiter(),
                damage(group.stream(), spares, rarity, rng),
            )
            .into(),
            other => other,
        };
        // A name in place of a name mostly still parses, and so reaches the later checks.
        let same_kind =
            |spare: &&TokenTree| std::mem::discriminant(*spare) == std::mem::discriminant(&token);
        match rng.usize(..rarity * 8) {
            0 => {}
            1 => damaged.extend([token.clone(), token]),
            2 => damaged.extend(rng.choice(spares).cloned()),
            3..8 => damaged.extend(
                rng.choice(spares.iter().filter(same_kind).collect::<Vec<_>>())
                    .cloned(),
            ),
            _ => damaged.push(token),
        }
    }
    damaged.into_iter().collect()
}

fn survives<Output: syn::parse::Parse>(expand: fn(TokenStream) -> TokenStream, valid: TokenStream) {
    assert!(!expand(valid.clone()).to_string().contains("compile_error"));
    let mut spares = Vec::new();
    all_tokens(
        quote!(#valid r#type _ self Self crate 'a "text" 0 1e999s 99999999999999999999999h é),
        &mut spares,
    );
    for seed in
        0..ROUNDS * std::env::var("GRAPH_TEST_FUZZ").map_or(1, |factor| factor.parse().unwrap())
    {
        let mut rng = fastrand::Rng::with_seed(seed);
        let input = damage(
            valid.clone(),
            &spares,
            spares.len() / rng.usize(1..6),
            &mut rng,
        );
        let output =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| expand(input.clone())));
        let output = output.unwrap_or_else(|_| panic!("seed {seed} panics on: {input}"));
        // Parsing is the slow part.
        if seed % 10 == 0
            && let Err(error) = syn::parse2::<Output>(output)
        {
            panic!("seed {seed} expands to bad syntax ({error}) on: {input}");
        }
    }
}

#[test]
fn graph_survives_damaged_input() {
    let valid = quote! {
        pub Name<State, Deps> {
            input: [a]; output: [a, b];
            #[retry(attempts = 3, backoff = 1s, factor = 2)] #[timeout(5s)] #[on_error(h)] node a;
            #[cache(key = |item| item.0, ttl = 1m)] #[alias(old)] node w;
            #[defer] #[pause_before] node d = pass;
            node b = path::f, c, h, s = graph Child(x = a, y) -> (b = y);
            START -> a -> [b, c] -> d;
            h -> match { true => END, false => a };
            d -> match each |s| s.a { 1 if x => send(f) -> w, _ => [s, END] };
            w -> s -> END;
        }
    };
    survives::<syn::File>(crate::graph::expand, valid);
}

#[test]
fn the_state_derive_survives_damaged_input() {
    let valid = quote! {
        #[state(validate = f, version = 1, migrate = |m| g(m))]
        #[serde(rename_all(serialize = "camelCase"), default = "f")] #[schemars(title = "t")] #[state(ignore_serde(tag))]
        pub struct Name {
            #[serde(default = "Self::f", skip_serializing_if = "g")] #[schemars(range(max = 1))] e_f: u8,
            #[reducer(append)] #[serde(rename = "x", alias = "y")] a: Vec<String>,
            #[reducer(with = Self::f, update = u8)] #[serde(with = "m")] b: Vec<Self>,
            #[reducer(messages)] c: Vec<Message>,
            #[serde(skip)] replace_d: u8,
        }
    };
    survives::<syn::File>(crate::state::derive, valid);
}

#[test]
fn update_survives_damaged_input() {
    survives::<syn::Type>(crate::update::expand, quote!(path::Name: a, replace_b, c));
}

#[test]
fn a_tool_survives_damaged_input() {
    /// The first token is the attribute's options, in brackets.
    fn expand(input: TokenStream) -> TokenStream {
        let mut tokens = input.into_iter();
        let Some(TokenTree::Group(options)) = tokens.next() else {
            return quote!();
        };
        let item: TokenStream = tokens.collect();
        // The compiler gives an attribute nothing but an item.
        match syn::parse2::<syn::Item>(item.clone()) {
            Ok(_) => crate::tool::attribute(options.stream(), item),
            Err(_) => quote!(),
        }
    }
    let valid = quote! {
        (name = "find")
        /// Finds things.
        pub async fn search(
            /// What to find.
            #[serde(default)] query: &str,
            mut tags: &[String], limit: Option<u8>, state: &Chat, cx: &Context<Deps>, call: &ToolCall,
        ) -> Result<(String, Update![Chat: found])> {}
    };
    survives::<syn::File>(expand, valid);
}

#[test]
fn a_list_of_tools_survives_damaged_input() {
    survives::<syn::Expr>(
        crate::tool::list,
        quote!(add, path::divide, ..search, ..vec![a, b]),
    );
}

#[test]
fn a_field_without_a_name_is_left_to_rustc() {
    assert!(
        syn::parse2::<syn::File>(crate::state::derive(quote!(struct Name { _: u8, a: u8 })))
            .is_ok()
    );
}
