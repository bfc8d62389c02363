//! A bet's whole life: the one gate, a person's review, its experiment, its verdict and its score.
//!
//! Only [`admit`] makes an [`Admitted`], and only an `Admitted` enters the queue.

mod binding;
mod boundaries;
mod calibration;
mod dossier;
mod draft;
mod evidence;
mod gate;
mod outlook;
mod repeats;
mod review;
mod scorecard;
mod track;
mod verdict;

pub use self::binding::{attach, bind, mismatch};
pub use self::boundaries::{holdup, obstacle, undoes};
pub use self::dossier::{Dossier, dossier};
pub use self::draft::Draft;
pub use self::gate::{Admitted, Origin, admit, check_evidence, place};
pub use self::review::{approve, approve_seen, cancel, edit, edit_seen, editable, find, reject, snooze};
pub use self::scorecard::{Gain, Scorecard, TrackRecord, scorecard};
pub use self::track::{flag_retired, track};
