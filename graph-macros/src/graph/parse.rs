//! Reads a `graph!` block. The words `node`, `graph`, `pass`, `send`, `each`, `input` and `output` are
//! only keywords where a name could not stand.

use super::ast::*;
use super::functions::{function, usable};
use crate::report::{Report, closest, explained, mistake};
use proc_macro2::{Ident, Punct, Spacing, TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::token::{Brace, Bracket, Paren};
use syn::{Attribute, Expr, ExprPath, Token, Type, braced, bracketed, parenthesized};

pub(super) fn graph(input: TokenStream, report: &mut Report) -> Option<Syntax> {
    let explain = |error: syn::Error| {
        mistake(
            error.span(),
            error,
            "a graph is written `Name<State> { .. }` or `Name<State, Deps> { .. }`",
        )
    };
    let (header, body) = report.take(header.parse2(input).map_err(explain))?;
    let is_its_name = |ty: &Type| matches!(ty, Type::Path(ty) if ty.path.is_ident(&header.name));
    if [&header.state]
        .into_iter()
        .chain(&header.deps)
        .any(is_its_name)
    {
        let (name, problem) = (
            &header.name,
            "a graph is a type of its own, so it needs a name of its own",
        );
        report.add(
            name.span(),
            problem,
            format!("`{name}` is taken; call it `{name}Graph`, for instance"),
        );
        return None;
    }
    let mut syntax = Syntax {
        header,
        nodes: Vec::new(),
        edges: Vec::new(),
    };
    for line in statements(body) {
        let result = (|input: ParseStream| statement(input, &mut syntax, report)).parse2(line);
        syntax.header.is_complete &= report.take(result).is_some();
    }
    Some(syntax)
}

/// Statements are cut apart first, so that a slip in one leaves the others readable. Each ends in `;`.
pub(super) fn statements(body: TokenStream) -> Vec<TokenStream> {
    let is_end =
        |token: &TokenTree| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ';');
    let mut tokens: Vec<TokenTree> = body.into_iter().collect();
    if let Some(last) = tokens.last().filter(|last| !is_end(last)) {
        let mut semicolon = Punct::new(';', Spacing::Alone);
        semicolon.set_span(last.span());
        tokens.push(semicolon.into());
    }
    tokens
        .split_inclusive(is_end)
        .map(|line| line.iter().cloned().collect())
        .collect()
}

fn header(input: ParseStream) -> syn::Result<(Header, TokenStream)> {
    let attributes = input.call(Attribute::parse_outer)?;
    let visibility = input.parse()?;
    let name = input.parse()?;
    input.parse::<Token![<]>()?;
    let state = input.parse()?;
    let has_deps = input.parse::<Option<Token![,]>>()?.is_some() && !input.peek(Token![>]);
    let deps = has_deps.then(|| input.parse::<Type>()).transpose()?;
    input.parse::<Option<Token![,]>>()?;
    input.parse::<Token![>]>()?;
    let body;
    braced!(body in input);
    let header = Header {
        attributes,
        visibility,
        name,
        state,
        deps,
        input: None,
        output: None,
        is_complete: true,
    };
    Ok((header, body.parse()?))
}

fn is_word(input: ParseStream, word: &str) -> bool {
    input
        .cursor()
        .ident()
        .is_some_and(|(ident, _)| ident == word)
}

fn statement(input: ParseStream, syntax: &mut Syntax, report: &mut Report) -> syn::Result<()> {
    let attributes = input.call(Attribute::parse_outer)?;
    if is_word(input, "node") && input.peek2(Ident::peek_any) {
        let mut options = Options::default();
        for attribute in &attributes {
            syntax.header.is_complete &= report.take(options.read(attribute)).is_some()
                || !attribute.path().is_ident("on_error");
        }
        input.parse::<Ident>()?;
        loop {
            let help = "declare nodes as `node a, b = path::function, c = graph Child(child_key = parent_key);`";
            refuse_attribute(input)?;
            let name: Ident = input.parse().map_err(|error| explained(error, help))?;
            let body = body(input, &name).map_err(|error| explained(error, help))?;
            let body = report
                .take(usable(body, &name, &syntax.header.name))
                .unwrap_or(Body::Unusable);
            syntax.nodes.push(Declaration {
                body,
                name,
                options: options.clone(),
            });
            if input.parse::<Option<Token![,]>>()?.is_none() || input.peek(Token![;]) {
                return end(input);
            }
        }
    }
    if let Some((word, _)) = input.cursor().ident()
        && input.peek2(syn::Ident)
        && (closest(&word.to_string(), ["node"]).is_some() || word == "add_node")
    {
        return Err(mistake(
            word.span(),
            format!("unknown statement `{word}`"),
            "did you mean `node`?",
        ));
    }
    if let Some(attribute) = attributes
        .iter()
        .find(|attribute| !attribute.path().is_ident("doc"))
    {
        report.add(
            attribute.pound_token.span,
            "only a node takes attributes",
            "move this to the line `node name;`",
        );
    }
    if input.peek2(Token![:]) && (is_word(input, "input") || is_word(input, "output")) {
        let help = format!(
            "write it as `{}: [first_key, second_key];`",
            input.fork().parse::<Ident>()?
        );
        return key_list(input, &mut syntax.header).map_err(|error| explained(error, help));
    }
    if !input.peek(Token![;]) {
        syntax.edges.push(chain(input)?);
    }
    end(input)
}

fn end(input: ParseStream) -> syn::Result<()> {
    let missing = |error: syn::Error| {
        mistake(
            error.span(),
            "expected `;` before this",
            "every statement of a graph ends in `;`",
        )
    };
    input.parse::<Token![;]>().map(drop).map_err(missing)
}

fn key_list(input: ParseStream, header: &mut Header) -> syn::Result<()> {
    let word: Ident = input.parse()?;
    input.parse::<Token![:]>()?;
    let keys;
    bracketed!(keys in input);
    let mut unique = Vec::new();
    for key in keys.parse_terminated(
        |key| refuse_attribute(key).and_then(|()| key.parse::<Ident>()),
        Token![,],
    )? {
        if !unique.contains(&key) {
            unique.push(key);
        }
    }
    let list = if word == "input" {
        &mut header.input
    } else {
        &mut header.output
    };
    match list {
        Some(earlier) => {
            earlier.extend(
                unique
                    .into_iter()
                    .filter(|key| !earlier.contains(key))
                    .collect::<Vec<_>>(),
            );
            Err(mistake(
                word.span(),
                format!("`{word}` is given twice"),
                "put all its keys in one list",
            ))
        }
        None => {
            *list = Some(unique);
            end(input)
        }
    }
}

fn body(input: ParseStream, name: &Ident) -> syn::Result<Body> {
    if input.parse::<Option<Token![=]>>()?.is_none() {
        return Ok(Body::Function(Box::new(syn::parse_quote!(#name))));
    }
    if is_word(input, "pass") && (input.peek2(Token![;]) || input.peek2(Token![,])) {
        return input.parse::<Ident>().map(|_| Body::Pass);
    }
    if !(is_word(input, "graph") && input.peek2(Ident::peek_any)) {
        let help = "a node is a function's path, `pass`, or `graph Child`";
        let path: ExprPath = input.parse().map_err(|error| {
            mistake(
                error.span(),
                format!("cannot read what node `{name}` runs"),
                help,
            )
        })?;
        if input.peek(Paren) {
            let arguments = input.parse::<TokenTree>()?;
            return Ok(Body::Function(syn::parse2(quote!(#path #arguments))?));
        }
        return Ok(Body::Function(Box::new(Expr::Path(path))));
    }
    input.parse::<Ident>()?;
    let path = input.call(syn::Path::parse_mod_style)?;
    let mut keys = None::<KeyMap>;
    if input.peek(Paren) {
        keys.get_or_insert_default().inputs = key_pairs(input)?;
    }
    if input.parse::<Option<Token![->]>>()?.is_some() {
        keys.get_or_insert_default().outputs = key_pairs(input)?;
    }
    Ok(Body::Subgraph {
        graph: Box::new(syn::parse_quote!(#path)),
        keys,
    })
}

fn key_pairs(input: ParseStream) -> syn::Result<Vec<(Ident, Ident)>> {
    let list;
    parenthesized!(list in input);
    let pair = |input: ParseStream| {
        let to: Ident = input.parse()?;
        let from = input
            .parse::<Option<Token![=]>>()?
            .map(|_| input.parse())
            .transpose()?;
        Ok((to.clone(), from.unwrap_or(to)))
    };
    let pairs: Vec<(Ident, Ident)> = list
        .parse_terminated(pair, Token![,])?
        .into_iter()
        .collect();
    match pairs
        .iter()
        .enumerate()
        .find(|(at, (to, _))| pairs[..*at].iter().any(|(earlier, _)| earlier == to))
    {
        Some((_, (to, _))) => Err(mistake(
            to.span(),
            format!("key `{to}` is given twice"),
            "each key takes its value from one other",
        )),
        None => Ok(pairs),
    }
}

fn chain(input: ParseStream) -> syn::Result<Chain> {
    let mut chain = Chain {
        links: vec![endpoints(input)?],
        last: None,
    };
    refuse_bare_list(input)?;
    if !input.peek(Token![->]) {
        let help = "a statement declares nodes, as in `node a;`, or connects them, as in `a -> b;`";
        return Err(mistake(input.span(), "expected `->`", help));
    }
    while chain.last.is_none() && input.parse::<Option<Token![->]>>()?.is_some() {
        match input.peek(Token![match]) {
            true => {
                let help = "write it as `match router { pattern => node, pattern => [a, b] }`";
                chain.last = Some(routing(input).map_err(|error| explained(error, help))?);
            }
            false => chain.links.push(endpoints(input)?),
        }
    }
    if input.peek(Token![->]) {
        return Err(mistake(
            input.span(),
            "an edge cannot go on after a `match`",
            "give the nodes in its arms edges of their own",
        ));
    }
    if chain.last.is_none() {
        refuse_bare_list(input)?;
    }
    Ok(chain)
}

fn refuse_bare_list(input: ParseStream) -> syn::Result<()> {
    let help = "several nodes go in brackets, as in `a -> [b, c];`, and a statement ends in `;`";
    if input.peek(Token![,]) {
        Err(mistake(input.span(), "unexpected `,`", help))
    } else {
        Ok(())
    }
}

/// One name, or a list of them.
fn endpoints(input: ParseStream) -> syn::Result<Vec<Endpoint>> {
    if !input.peek(Bracket) {
        return Ok(vec![endpoint(input)?]);
    }
    let list;
    let brackets = bracketed!(list in input);
    if list.is_empty() {
        return Err(mistake(
            brackets.span.join(),
            "this list is empty",
            "name its nodes, or write `END`",
        ));
    }
    Ok(list
        .parse_terminated(endpoint, Token![,])?
        .into_iter()
        .collect())
}

fn endpoint(input: ParseStream) -> syn::Result<Endpoint> {
    refuse_attribute(input)?;
    let name = |input: ParseStream| {
        let help = match input.peek(syn::LitStr) {
            true => "write it without quotes",
            false => {
                "an edge names a node, `START`, `END`, a list `[a, b]`, `send(f) -> node` or a `match`"
            }
        };
        input
            .parse::<Ident>()
            .map_err(|error| mistake(error.span(), "expected the name of a node", help))
    };
    if !(is_word(input, "send") && input.peek2(Paren)) {
        return Ok(Endpoint {
            name: name(input)?,
            send: None,
        });
    }
    let word: Ident = input.parse()?;
    let inside;
    parenthesized!(inside in input);
    let written = inside
        .parse()
        .map_err(|error| explained(error, "write `send(f) -> worker`"))?;
    let send = Some(Box::new(function(written)?));
    inside.parse::<Option<Token![,]>>()?;
    if !inside.is_empty() {
        let help = "name the function that lists the items, and then the node: `send(f) -> worker`";
        return Err(mistake(inside.span(), "`send` takes one function", help));
    }
    if input.parse::<Option<Token![->]>>()?.is_none() || !input.peek(syn::Ident) {
        return Err(mistake(
            word.span(),
            "`send` needs one node to send its items to",
            "write `send(f) -> worker`",
        ));
    }
    Ok(Endpoint {
        name: name(input)?,
        send,
    })
}

fn routing(input: ParseStream) -> syn::Result<Match<Endpoint>> {
    let span = input.parse::<Token![match]>()?.span;
    let each = is_word(input, "each") && !input.peek2(Brace) && !input.peek2(Token![::]);
    if each {
        input.parse::<Ident>()?;
    }
    let router = (!input.peek(Brace))
        .then(|| input.call(Expr::parse_without_eager_brace))
        .transpose()?;
    let router = router.map(function).transpose()?;
    let body;
    let braces = braced!(body in input).span.join();
    let mut arms = Vec::new();
    while !body.is_empty() {
        arms.push(arm(&body)?);
    }
    if arms.is_empty() {
        return Err(mistake(
            span,
            "this `match` has no arms",
            "write them as `pattern => node`",
        ));
    }
    Ok(Match {
        span,
        braces,
        each,
        router,
        arms,
    })
}

/// A part of a statement takes no attributes.
fn refuse_attribute(input: ParseStream) -> syn::Result<()> {
    if !input.peek(Token![#]) {
        return Ok(());
    }
    let help =
        "put it before the statement; under `#[cfg(..)]`, write the statement once for each case";
    Err(mistake(
        input.span(),
        "an attribute goes on a whole statement",
        help,
    ))
}

fn arm(input: ParseStream) -> syn::Result<Arm<Endpoint>> {
    refuse_attribute(input)?;
    let start = input.span();
    let mut pattern = TokenStream::new();
    while !input.is_empty() && !input.peek(Token![=>]) {
        pattern.extend([input.parse::<TokenTree>()?]);
    }
    let guarded_pattern = |input: ParseStream| {
        input.call(syn::Pat::parse_multi_with_leading_vert)?;
        input
            .parse::<Option<Token![if]>>()?
            .map(|_| input.parse::<Expr>())
            .transpose()
    };
    if guarded_pattern.parse2(pattern.clone()).is_err() || input.parse::<Token![=>]>().is_err() {
        let help = "write it as `pattern => node`, with a Rust pattern such as `true`, `8..` or `Kind::Refund`";
        return Err(mistake(start, "cannot read this arm", help));
    }
    let list = input
        .peek(Bracket)
        .then(|| input.cursor().token_tree())
        .flatten();
    let targets = endpoints(input)?;
    let end = list
        .map(|(list, _)| list.span())
        .or(targets.last().map(|endpoint| endpoint.name.span()))
        .unwrap_or(start);
    if input.peek(Token![->]) {
        return Err(mistake(
            input.span(),
            "an arm cannot go on past its node",
            "write the further edge as a statement of its own",
        ));
    }
    if !input.is_empty() {
        input.parse::<Token![,]>()?;
    }
    Ok(Arm {
        pattern,
        targets,
        end,
    })
}
