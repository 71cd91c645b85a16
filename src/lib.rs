//! Compiles and runs the code blocks of the manual.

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
page!(
    #[cfg(feature = "sqlite")]
    threads = "../docs/threads.md"
);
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
