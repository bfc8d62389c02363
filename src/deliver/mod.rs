//! The `deliver` module.
