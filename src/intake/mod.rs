//! From a date's files to a published batch, or to every reason why not.
//!
//! [`read`] turns files into typed rows. The rules then find faults in those rows, alone and
//! against the days before; waivers, tolerances and quarantine decide which faults block; and only
//! a batch that nothing blocks becomes a [`Sound`], the one value that can be published.

pub mod read;

mod fault;
mod gate;
mod judgement;
mod offered;
mod preview;
mod queries;
mod rules;
mod triage;
mod waiver;

pub use gate::{Offer, judge, offer};
pub use judgement::{Judgement, Refusal, Sound, problem_lines, refusal_error, retract};
pub use preview::{Preview, SourcePreview, preview};
pub use queries::core_report;
pub use waiver::waive;
