//! Runs each example as a user would, and checks what it prints.

mod logs;
mod program;
