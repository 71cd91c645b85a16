//! The shape of the source tree.

mod layers;
