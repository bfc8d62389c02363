//! The `intake` module.

pub mod read;
