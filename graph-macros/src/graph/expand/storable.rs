//! What a graph must satisfy to have a checkpointer.

use super::{nodes, subgraph};
use crate::graph::ast::Body;
use crate::graph::model::Graph;
use crate::tokens::{generated_at, runtime};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

/// `for<'a>` makes a bound that fails an error where it is needed, and not where it is written.
#[derive(Default)]
pub(super) struct Requirements {
    pub items: TokenStream,
    pub bounds: TokenStream,
}

pub(super) fn requirements(graph: &Graph) -> Requirements {
    let mut requirements = Requirements::default();
    requirements.keys_of(format_ident!("__State"), graph.header.state.span());
    for (id, node) in graph.nodes.iter().enumerate() {
        if let Body::Subgraph { graph, .. } = &node.body {
            requirements.keys_of(subgraph::alias(id), graph.span());
        } else if let Some(payload) = nodes::payload_type(graph, id) {
            requirements.payload(id, &node.ident, payload);
        }
    }
    requirements
}

impl Requirements {
    fn keys_of(&mut self, state_or_graph: Ident, span: Span) {
        let rt = runtime(span);
        let bound = quote_spanned!(span=> #rt::IsStorable);
        self.bounds.extend(quote!(for<'a> #state_or_graph: #bound,));
    }

    /// Only an expression knows the payload's type, so the bound is on a constant.
    fn payload(&mut self, id: usize, node: &Ident, payload: TokenStream) {
        let rt = runtime(Span::call_site());
        let is_storable = format_ident!("__Sent{id}");
        let stores = format_ident!("StoresItemsOf{id}", span = generated_at(node.span()));
        let message =
            format!("a checkpointer cannot store the items that are sent to node `{node}`");
        let note = format!(
            "derive both for the type of the first parameter of `{node}`, and let it own its data"
        );
        self.items.extend(quote! {
            type #is_storable = #rt::Storable<{ #rt::is_storable(#payload, |probe| (&probe).storable()) }>;
            #[diagnostic::on_unimplemented(message = #message, label = "they lack `Serialize` or `Deserialize`", note = #note)]
            pub trait #stores {}
            #[diagnostic::do_not_recommend]
            impl #stores for #rt::Storable<true> {}
        });
        self.bounds.extend(quote!(for<'a> #is_storable: #stores,));
    }
}
