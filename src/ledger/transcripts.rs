//! Transcripts, and the cost of each model call.

use super::View;

pub const VIEWS: &[View] = &[];
