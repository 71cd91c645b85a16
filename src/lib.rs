//! Compiles and runs the code blocks of the manual, and the examples in the macros' documentation.

#[cfg(test)]
mod pasting;

#[allow(unused_macros)]
macro_rules! page {
    ($(#[$condition:meta])* $name:ident = $path:literal) => {
        #[cfg(doctest)]
        $(#[$condition])*
        #[doc = include_str!($path)]
        mod $name {}
    };
}

page!(
    #[cfg(all(feature = "sqlite", feature = "postgres"))]
    storage = "../docs/storage.md"
);
page!(store = "../docs/store.md");
page!(threads = "../docs/threads.md");
page!(models = "../docs/models.md");
page!(state = "../docs/state.md");
page!(graphs = "../docs/graphs.md");
page!(compile_errors = "../docs/compile-errors.md");
page!(streaming = "../docs/streaming.md");
page!(drawing = "../docs/drawing.md");
page!(readme = "../README.md");
page!(tools = "../docs/tools.md");
page!(extraction = "../docs/extraction.md");
page!(
    #[cfg(all(feature = "sqlite", feature = "mcp", feature = "tavily"))]
    toolkits = "../docs/toolkits.md"
);
page!(
    #[cfg(all(feature = "sqlite", feature = "server"))]
    server = "../docs/server.md"
);
page!(
    #[cfg(feature = "temporal")]
    temporal = "../docs/temporal.md"
);

page!(state_macro = "../graph-macros/src/examples/state.md");
page!(update_macro = "../graph-macros/src/examples/update.md");
page!(graph_macro = "../graph-macros/src/examples/graph.md");
page!(tool_macro = "../graph-macros/src/examples/tool.md");
page!(tools_macro = "../graph-macros/src/examples/tools.md");
