//! Tests of bets.
