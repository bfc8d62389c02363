//! Reviewers and their hashed tokens.
