//! Reads a state struct and its attributes.

use super::names::{self, Names};
use super::serde_options::{KeyOptions, Reader, StructOptions};
use super::shapes;
use crate::report::{Report, closest, mistake, options, unknown_word};
use crate::tokens::{as_written, name_of, replace_self};
use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Expr, Fields, LitInt, Meta, Type, Visibility};

/// The size of the runtime's key sets.
const MAX_KEYS: usize = 1024;
const REDUCERS: [&str; 4] = ["append", "sum", "merge", "messages"];

pub(super) struct State {
    pub visibility: Visibility,
    pub name: Ident,
    pub keys: Vec<Key>,
    pub validate: Option<Expr>,
    pub version: Option<LitInt>,
    pub migrate: Option<Expr>,
    /// The serde attributes that are left to serde's own derives.
    ignored: Vec<Ident>,
    pub serde: StructOptions,
    pub schemars: Vec<Meta>,
}

pub(super) struct Key {
    pub name: Ident,
    pub ty: Type,
    pub reducer: Option<Reducer>,
    pub serde: KeyOptions,
    pub schemars: Vec<Meta>,
    pub names: Names,
}

pub(super) enum Reducer {
    Append,
    Sum,
    Merge,
    Messages,
    With {
        function: Box<Expr>,
        update: Option<TokenStream>,
    },
    /// Its setter takes anything, and its writers do not race, so that it causes no further errors.
    Unreadable,
}

/// `None` if nothing can stand in for the type.
pub(super) fn state(input: DeriveInput, report: &mut Report) -> Option<State> {
    let DeriveInput {
        attrs,
        vis: visibility,
        ident: name,
        generics,
        data,
    } = input;
    if let Some(parameter) = generics.params.first() {
        let help = "use concrete types, and keep what varies at run time in the graph's `Deps`";
        report.add(
            parameter.span(),
            "a state cannot have generic parameters or lifetimes",
            help,
        );
        return None;
    }
    let fields = match data {
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => data.fields,
        _ => {
            let help = format!(
                "write `struct {name} {{ key: Type }}`; each field is a key that nodes can write"
            );
            report.add(
                name.span(),
                "a state must be a struct with named fields",
                help,
            );
            Fields::Unit
        }
    };
    let mut state = State {
        visibility,
        name,
        keys: Vec::new(),
        validate: None,
        version: None,
        migrate: None,
        ignored: Vec::new(),
        serde: StructOptions::default(),
        schemars: shapes::options(&attrs, report),
    };
    for attribute in &attrs {
        if attribute.path().is_ident("state") {
            report.take(state_options(attribute, &mut state));
        } else if attribute.path().is_ident("reducer") {
            report.add(
                attribute.path().span(),
                "a reducer belongs to a key",
                "move it to a field",
            );
        }
    }
    if let (Some(migrate), None) = (&state.migrate, &state.version) {
        let help = "add `version = 1`; the function then runs on threads stored under a lower one";
        report.add(migrate.span(), "`migrate` needs a version", help);
    }
    state.serde = state.serde_reader().on_struct(&attrs, report);
    state.keys = keys(fields, &state, report);
    Some(state)
}

impl State {
    fn serde_reader(&self) -> Reader<'_> {
        Reader {
            state: &self.name,
            ignored: &self.ignored,
        }
    }
}

fn keys(fields: Fields, state: &State, report: &mut Report) -> Vec<Key> {
    let mut keys: Vec<Key> = fields
        .into_iter()
        .filter_map(|field| key(field, state, report))
        .collect();
    if let Some(extra) = keys.get(MAX_KEYS) {
        report.add(
            extra.name.span(),
            format!("a state has at most {MAX_KEYS} keys"),
            "group some in a struct",
        );
        keys.truncate(MAX_KEYS);
    }
    refuse_setter_clashes(&mut keys, report);
    names::refuse_clashes(&keys, report);
    keys
}

fn state_options(attribute: &Attribute, state: &mut State) -> syn::Result<()> {
    options(attribute, "state(validate = your_function)", |meta| {
        match &*meta.path.to_token_stream().to_string() {
            "validate" => state.validate = Some(meta.value()?.parse()?),
            "migrate" => state.migrate = Some(meta.value()?.parse()?),
            "version" => state.version = Some(meta.value()?.parse()?),
            "ignore_serde" => meta.parse_nested_meta(|word| {
                state.ignored.push(word.path.require_ident()?.clone());
                Ok(())
            })?,
            other => {
                return Err(unknown_word(
                    meta.path.span(),
                    "state option",
                    other,
                    &["validate", "version", "migrate", "ignore_serde"],
                ));
            }
        }
        Ok(())
    })
}

fn key(field: syn::Field, state: &State, report: &mut Report) -> Option<Key> {
    let mut reducer = None;
    for attribute in &field.attrs {
        if attribute.path().is_ident("state") {
            let help =
                "on a key, use `#[reducer(..)]`, or `#[serde(alias = \"..\")]` for a former name";
            report.add(
                attribute.path().span(),
                "`#[state(..)]` belongs on the struct",
                help,
            );
        } else if attribute.path().is_ident("reducer") {
            report.take(read_reducer(attribute, &state.name, &mut reducer));
            reducer.get_or_insert(Reducer::Unreadable);
        }
    }
    // rustc refuses a field named `_`, and syn lets it through.
    let name = field.ident.filter(|name| name != "_")?;
    let serde = state.serde_reader().on_key(&field.attrs, report);
    Some(Key {
        ty: report.take(syn::parse2(replace_self(
            field.ty.to_token_stream(),
            &state.name,
        )))?,
        names: Names::of(&name, &serde, &state.serde),
        schemars: shapes::options(&field.attrs, report),
        name,
        serde,
        reducer,
    })
}

fn built_in(name: &str) -> Option<Reducer> {
    let position = REDUCERS.iter().position(|known| *known == name)?;
    [
        Reducer::Append,
        Reducer::Sum,
        Reducer::Merge,
        Reducer::Messages,
    ]
    .into_iter()
    .nth(position)
}

fn read_reducer(
    attribute: &Attribute,
    state: &Ident,
    reducer: &mut Option<Reducer>,
) -> syn::Result<()> {
    let choices = "use `append`, `sum`, `merge`, `messages` or `with = your_function`";
    if attribute
        .meta
        .require_list()
        .map_or(true, |list| list.tokens.is_empty())
    {
        return Err(mistake(
            attribute.path().span(),
            "this does not name a reducer",
            choices,
        ));
    }
    let mut update_type = None;
    options(attribute, "reducer(with = your_function)", |meta| {
        let word = as_written(meta.path.to_token_stream());
        let span = meta.path.span();
        if word == "update" {
            update_type = Some((
                span,
                replace_self(meta.value()?.parse::<Type>()?.to_token_stream(), state),
            ));
            return Ok(());
        }
        if reducer.is_some() {
            return Err(mistake(
                span,
                "a key has only one reducer",
                "combine them in a function: `with = your_function`",
            ));
        }
        if word == "with" {
            let function = meta.value()?.parse::<Expr>()?;
            if let Expr::Lit(_) = function {
                return Err(mistake(
                    function.span(),
                    "`with` takes a function",
                    "write its path without quotes",
                ));
            }
            *reducer = Some(Reducer::With {
                function: syn::parse2(replace_self(function.to_token_stream(), state))?,
                update: None,
            });
            return Ok(());
        }
        let from_langgraph = (word == "add_messages").then_some("messages");
        let meant = closest(&word, REDUCERS).or(from_langgraph);
        *reducer = meant.and_then(built_in);
        match meant {
            Some(meant) if meant == word => Ok(()),
            Some(meant) => Err(mistake(
                span,
                format!("unknown reducer `{word}`"),
                format!("did you mean `{meant}`?"),
            )),
            None => Err(mistake(span, format!("unknown reducer `{word}`"), choices)),
        }
    })?;
    match (reducer, update_type) {
        (Some(Reducer::With { update, .. }), given) => *update = given.map(|(_, ty)| ty),
        (_, Some((span, _))) => {
            return Err(mistake(
                span,
                "`update` only goes with `with = ..`",
                "remove it",
            ));
        }
        (_, None) => {}
    }
    Ok(())
}

fn refuse_setter_clashes(keys: &mut Vec<Key>, report: &mut Report) {
    let reduced: Vec<String> = keys
        .iter()
        .filter(|key| key.reducer.is_some())
        .map(|key| name_of(&key.name))
        .collect();
    keys.retain(|key| {
        let name = name_of(&key.name);
        let other = name
            .strip_prefix("replace_")
            .filter(|other| reduced.iter().any(|reduced| reduced == other));
        if let Some(other) = other {
            let problem =
                format!("`{name}` is already the setter that bypasses the reducer of `{other}`");
            report.add(key.name.span(), problem, "rename this key");
        }
        other.is_none()
    });
}
