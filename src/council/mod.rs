//! The `council` module.

pub mod rules;
