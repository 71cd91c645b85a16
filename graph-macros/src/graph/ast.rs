//! A `graph!` block as it is written.

use proc_macro2::{Ident, Span, TokenStream};
use syn::{Attribute, Expr, Type, Visibility};

pub(super) struct Syntax {
    pub header: Header,
    pub nodes: Vec<Declaration>,
    pub edges: Vec<Chain>,
}

pub(super) struct Header {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    pub state: Type,
    pub deps: Option<Type>,
    pub input: Option<Vec<Ident>>,
    pub output: Option<Vec<Ident>>,
    /// False if a statement could not be read, so that what seems to be missing may not be.
    pub is_complete: bool,
}

pub(super) struct Declaration {
    pub name: Ident,
    pub body: Body,
    pub options: Options,
}

pub(super) enum Body {
    Pass,
    /// A mistake has been reported in it.
    Unusable,
    Function(Box<Expr>),
    Subgraph {
        graph: Box<Type>,
        keys: Option<KeyMap>,
    },
}

/// Each pair is a destination and its source.
#[derive(Default)]
pub(super) struct KeyMap {
    pub inputs: Vec<(Ident, Ident)>,
    pub outputs: Vec<(Ident, Ident)>,
}

#[derive(Clone, Default)]
pub(super) struct Options {
    /// The fields that differ from the default.
    pub retry: Option<Vec<(Ident, TokenStream)>>,
    pub timeout: Option<(Span, TokenStream)>,
    /// The key function and the time to live.
    pub cache: Option<(Expr, Option<TokenStream>)>,
    pub defer: Option<Span>,
    pub on_error: Option<Ident>,
    pub replayable: bool,
    pub pause_before: bool,
    pub pause_after: bool,
    pub aliases: Vec<Ident>,
}

/// `a -> [b, c] -> match ..`
pub(super) struct Chain {
    pub links: Vec<Vec<Endpoint>>,
    pub last: Option<Match<Endpoint>>,
}

/// A name in an edge, with the `send(..)` before it if there is one.
pub(super) struct Endpoint {
    pub name: Ident,
    pub send: Option<Box<Expr>>,
}

/// Its arms lead to a `T`: a name as written, or the target that it stands for.
pub(super) struct Match<T> {
    pub span: Span,
    pub braces: Span,
    pub each: bool,
    /// `None` when the node chooses.
    pub router: Option<Expr>,
    pub arms: Vec<Arm<T>>,
}

pub(super) struct Arm<T> {
    /// With its guard.
    pub pattern: TokenStream,
    pub targets: Vec<T>,
    /// Its last token.
    pub end: Span,
}
