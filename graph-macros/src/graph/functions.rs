//! Refuses what stands where a function should, when that shows without types.

use super::ast::Body;
use crate::report::mistake;
use proc_macro2::Ident;
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, Type};

/// What the node `name` of the graph `parent` runs.
pub(super) fn usable(body: Body, name: &Ident, parent: &Ident) -> syn::Result<Body> {
    match &body {
        Body::Function(function) => match &**function {
            Expr::Call(call) => return Err(called(call)),
            Expr::Path(path) => {
                let last = path.path.segments.last().map(|last| &last.ident);
                if let Some(last) = last.filter(|last| *last != name && is_type_name(last)) {
                    let help = format!("to run a subgraph, write `node {name} = graph {last};`");
                    return Err(mistake(
                        last.span(),
                        format!("`{last}` is not a function"),
                        help,
                    ));
                }
            }
            _ => {}
        },
        Body::Subgraph { graph, .. } => {
            if matches!(&**graph, Type::Path(child) if child.path.is_ident(parent) || child.path.is_ident("Self"))
            {
                let help = "loop with an edge, or call it from a node with `cx.call(..)`";
                return Err(mistake(
                    graph.span(),
                    format!("graph `{parent}` cannot contain itself"),
                    help,
                ));
            }
        }
        Body::Pass | Body::Unusable => {}
    }
    Ok(body)
}

/// A router, or what a `send` takes its items from.
pub(super) fn function(written: Expr) -> syn::Result<Expr> {
    match &written {
        Expr::Closure(closure) if closure.inputs.len() > 2 => {
            let help = "write `|state| ..` or `|state, cx| ..`";
            Err(mistake(
                closure.inputs[2].span(),
                "this closure takes too many parameters",
                help,
            ))
        }
        // Any other call could be one that makes a function.
        Expr::Call(call) if call.args.first().is_some_and(is_the_state) => Err(called(call)),
        Expr::Field(_) | Expr::MethodCall(_) | Expr::Binary(_) | Expr::Unary(_) => {
            let help = "name a function of the state, or write a closure: `|state| state.key`";
            Err(mistake(
                written.span(),
                "the graph needs a function here, not a value",
                help,
            ))
        }
        _ => Ok(written),
    }
}

fn called(call: &ExprCall) -> syn::Error {
    mistake(
        call.paren_token.span.join(),
        "the graph calls this function itself",
        "name it without calling it",
    )
}

fn is_type_name(name: &Ident) -> bool {
    let name = name.to_string();
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}

fn is_the_state(argument: &Expr) -> bool {
    match argument {
        Expr::Reference(borrow) => is_the_state(&borrow.expr),
        Expr::Path(name) => name.path.is_ident("state"),
        _ => false,
    }
}
