//! The `council` module.
