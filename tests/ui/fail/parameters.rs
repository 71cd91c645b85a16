include!("../common.rs");

#[derive(State, Clone, Default)]
struct Other {}

struct Deps;
struct Mailer;

fn wrong_state(_: &Other) {}
//~ takes `&Other`
//~ fix: Other ==> Doc

async fn wrong_deps(_: &Doc, _: &Context<Mailer>) {}
//~ takes `&graph_runtime::Context<Mailer>`
//~ fix: Mailer ==> Deps

async fn no_borrow(_: Doc) {}
//~ takes `Doc`
//~ fix: Doc ==> &Doc

fn mutates(_: &mut Doc) {}
//~ takes `&mut Doc`
//~ fix: mut ==>

fn bare_deps(_: &Doc, _: &Deps) {}
//~ takes `&Deps`
//~ fix: Deps ==> Context<Deps>

fn never_sent(_: String, _: &Doc, _: &Context<Deps>) {}
//~ a graph cannot call this
//~ fix: _: String, ==>

fn greedy(_: &Doc, _: &Context<Deps>, _: u8, _: u8) {}
//~ a graph cannot call this
//~ fix: , _: u8, _: u8 ==>

async fn router(_: &Other) -> bool {
    //~ takes `&Other`
    //~ fix: Other ==> Doc
    true
}

graph! { Calls<Doc, Deps> {
    node wrong_state;
    node wrong_deps;
    node no_borrow;
    node mutates;
    node bare_deps;
    node never_sent;
    node greedy;
    START -> [wrong_state, wrong_deps, no_borrow, mutates, bare_deps, never_sent] -> greedy;
    greedy -> match router { true => END, false => greedy };
} }

graph! { Closure<Doc> {
    START -> match |_: &Other| true { _ => END };
    //~ type mismatch in closure arguments
    //~ fix: Other ==> Doc
} }
