//! What does not compile, and what the compiler then says.
//!
//! Each file in `fail/` holds mistakes of one kind, with two kinds of comment:
//!
//! - `//~ PHRASE` stands for one error, which must show that phrase.
//! - `//~ fix: OLD ==> NEW` replaces the last `OLD` above it. With all its fixes, the file must compile.
//!
//! The `.stderr` beside it is the whole output. `TRYBUILD=overwrite cargo test --test programs ui::` writes those anew.

mod case;
mod messages;
mod users_crates;
