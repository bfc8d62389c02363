//! What a change may be, judged from its commit alone, whoever made it.

use std::collections::HashMap;

use itertools::Itertools;

use super::parameters::Parameters;
use super::{Bench, Changeable};
use crate::bets;
use crate::catalog::Catalog;
use crate::domain::{ParameterChange, format};
use crate::error::{Context, Error, Kind, Result};
use crate::ledger::proposals::Proposal;

/// More than a person can be expected to read before accepting it.
pub(super) const LARGEST_DIFF: usize = 200_000;
const MOST_SCHEMA_FAULTS: usize = 20;
const ORDINARY_MODES: [&str; 3] = ["100644", "100755", "000000"];

pub(super) async fn parameters_at(bench: &Bench<'_>, commit: &str) -> Result<Parameters> {
    let path = &bench.settings.parameters;
    let text = bench.git.read(commit, path).await.map_err(|error| error.with_kind(Kind::Refused));
    text.and_then(Parameters::parse).context(|| path)
}

/// Refuses a change that is out of bounds; else says which parameters it moves.
pub(super) async fn validate(catalog: &Catalog, bench: &Bench<'_>, bet: &Proposal) -> Result<Vec<String>> {
    let (before, after) = (parameters_at(bench, bench.base()?).await?, parameters_at(bench, bench.revision()?).await?);
    let mut problems = files(bench).await?;
    problems.extend(misfits(bench, &after).await?);

    let (boundaries, log) = (&catalog.workspace().config.boundaries, catalog.changes().await?);
    let now: HashMap<_, _> = after.numbers().into_iter().map(|number| (number.path, number.value)).collect();
    let mut moved = Vec::new();
    for number in before.numbers() {
        let Some(&new) = now.get(&number.path).filter(|new| **new != number.value) else { continue };
        let change = number.change_to(new);
        // A seed names a level; it measures nothing.
        let share = change.share().filter(|_| change.name != "seed" && !bets::undoes(&log, &bet.game, &change));
        if let Some(share) = share.filter(|share| !boundaries.allows_move(*share)) {
            let (share, largest) = (format::percent(share), format::percent(boundaries.largest_move));
            problems.push(format!(
                "{} is a move of {share}, and boundaries.largest_move is {largest}",
                number.describe(new)
            ));
        }
        moved.push(number.describe(new));
    }
    // The prediction was made of these figures, so other figures would test another bet.
    if !ParameterChange::find(&bet.change).is_empty() {
        let unmet = before
            .plan(bet, bench.settings)
            .into_iter()
            .flatten()
            .filter(|(number, new)| now.get(&number.path) != Some(new));
        problems.extend(unmet.map(|(number, new)| {
            format!("the bet asks for {}, and the change does not make it", number.describe(new))
        }));
    }
    if problems.is_empty() { Ok(moved) } else { Err(Error::refused("the change is not valid").details(problems)) }
}

async fn files(bench: &Bench<'_>) -> Result<Vec<String>> {
    let changeable = Changeable::new(bench.settings);
    let listing = bench.git.run(&["diff-tree", "-r", "-z", "--no-renames", bench.base()?, bench.revision()?]).await?;
    let mut problems = Vec::from_iter(listing.is_empty().then(|| "nothing was changed".to_owned()));
    for (entry, path) in listing.split('\0').tuples() {
        if !changeable.allows(path) {
            problems.push(format!("{path} is not among the changeable files"));
        } else if !entry.trim_start_matches(':').split(' ').take(2).all(|mode| ORDINARY_MODES.contains(&mode)) {
            problems.push(format!("{path} is a link, not an ordinary file"));
        }
    }
    if bench.delivery.diff.as_ref().is_some_and(|diff| diff.chars().count() >= LARGEST_DIFF) {
        problems.push(format!("the diff is longer than {} characters", format::count(LARGEST_DIFF as i64)));
    }
    Ok(problems)
}

async fn misfits(bench: &Bench<'_>, after: &Parameters) -> Result<Vec<String>> {
    let path = &bench.settings.schema;
    let schema = serde_json::from_str(&bench.git.read(bench.base()?, path).await?).context(|| path)?;
    let validator = jsonschema::validator_for(&schema).map_err(|error| Error::failed(format!("{path}: {error}")))?;
    let faults = validator.iter_errors(&after.json).take(MOST_SCHEMA_FAULTS);
    Ok(faults
        .map(|fault| format::clip(&format!("{}{}: {fault}", bench.settings.parameters, fault.instance_path()), 300))
        .collect())
}
