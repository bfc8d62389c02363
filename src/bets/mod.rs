//! The `bets` module.
