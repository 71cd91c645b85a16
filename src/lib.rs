//! The examples, tests and benchmarks of the workspace live in this package.
