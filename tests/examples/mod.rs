//! Runs each example as a user would, and checks what it prints.

mod approval;
mod chat;
mod logs;
mod map_reduce;
mod memory;
mod program;
mod react;
mod sql_agent;
mod supervisor;
mod time_travel;
