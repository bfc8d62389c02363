//! The monetisation analyst: whether more ads cost retention. More ads that cost nothing are no finding.

use super::case::Case;
use super::cause::Cause;
use super::figure::Figure;
use super::signals::Signal;
use crate::domain::{Move, Tier};
use crate::ledger::findings::FindingKind;

pub(super) fn ad_load(case: &mut Case<'_>) {
    for ads in case.take(|signal| signal.is(Tier::Game, "ad_views") && signal.way == Move::Up) {
        if let Some(cause) = harm(case, &ads) {
            case.add(cause);
        }
    }
    // Fewer ads, and the revenue that goes with them, are no problem where the team chose them.
    let is_income = |signal: &Signal<'_>| signal.is(Tier::Game, "ad_views") || signal.is(Tier::Game, "revenue");
    for cut in case.take(|signal| is_income(signal) && signal.blame.is_a_cut_in_ads()) {
        case.take(|signal| is_income(signal) && signal.is_near(cut.onset()));
    }
}

fn harm(case: &Case<'_>, ads: &Signal<'_>) -> Option<Cause> {
    let (line, step) = case.harm_to("retention", ads.onset())?;
    let retention = Signal { line, way: Move::Down, step, blame: ads.blame.clone() };
    let stake = retention.daily_gap();
    let during =
        |cause: &&Cause| cause.onset().is_some_and(|day| ads.is_near(day) || retention.step.after.contains(&day));
    let explained: f64 = case.causes.iter().filter(during).map(|cause| cause.stake).sum();
    // A fall that plainly began on another day has another cause.
    let mut falls = case.signals.iter().filter(|signal| signal.is(Tier::Game, "retention")).peekable();
    let began_elsewhen = falls.peek().is_some() && !falls.any(|fall| fall.is_near(ads.onset()));
    if began_elsewhen
        || 2.0 * explained > stake
        || retention.step.size < case.readings.config.analysis.smallest_shift / 2.0
    {
        return None;
    }
    let mut cause = Cause::of(FindingKind::AdLoad, &retention, stake);
    cause.driver = Some(ads.step.size);
    cause.figures.splice(0..0, Figure::across(ads.line, &ads.step));
    Some(cause)
}
