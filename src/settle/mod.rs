//! The `settle` module.
