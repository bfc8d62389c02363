//! The nine play gates. They alone decide that a change works, by playing the built game in a browser.

mod tab;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;
use strum::VariantArray;

pub use self::tab::Tab;
use self::tab::{Heard, Levels};
use super::browser::Browser;
use super::stage::Stage;
use crate::agent::Fence;
use crate::domain::format::{counted, percent};
use crate::error::{Context, Error, Kind, Result};
use crate::ledger::Blob;
use crate::ledger::deliveries::{Gate, GateResult};

/// A line of text on an empty page is under this share of it.
const LEAST_INK: f64 = 0.02;

#[derive(Debug, Default)]
pub struct Played {
    pub gates: Vec<GateResult>,
    pub screenshots: Vec<(&'static str, Blob)>,
    pub log: Vec<String>,
}

/// Plays the game as built `[before, after]` a change to the `named` levels. A gate that fails is in the
/// result; an `Err` means that the gates could not run.
pub async fn play(builds: [Fence; 2], named: &[String], profile: &Path) -> Result<Played> {
    let has_blueprint = builds[1].resolve("blueprint.html").is_ok_and(|page| page.is_file());
    let stage = Stage::open(builds).await?;
    let browser = Browser::launch(stage.address, profile).await?;
    let played = async {
        let tab = Tab::open(&browser).await?;
        let mut session = Session {
            stage: &stage,
            tab,
            named,
            results: BTreeMap::new(),
            visits: Vec::new(),
            screenshots: Vec::new(),
        };
        session.run(has_blueprint).await?;
        Ok(session.finish())
    };
    let played = Box::pin(played).await;
    browser.close().await;
    played
}

struct Session<'a> {
    stage: &'a Stage,
    tab: Tab,
    named: &'a [String],
    /// What each gate saw, or why it failed.
    results: BTreeMap<Gate, Result<String>>,
    /// The level asked for on each load of the changed game, and all that was heard from it.
    visits: Vec<(Option<&'a str>, Vec<Heard>)>,
    screenshots: Vec<(&'static str, Blob)>,
}

impl<'a> Session<'a> {
    async fn run(&mut self, has_blueprint: bool) -> Result<()> {
        let level = self.named.first().map(String::as_str);
        let loaded = self.tab.load(&self.stage.after, level).await.map(|()| "it started".into());
        if !self.note(Gate::Loads, loaded)? {
            return self.note(Gate::Console, self.console()).map(drop);
        }
        let levels = self.levels().await;
        let draws = self.draws().await;
        self.note(Gate::Draws, draws)?;
        let input = self.input().await;
        self.note(Gate::Input, input)?;
        self.remember(level).await;
        let restarts = self.restarts(level).await;
        self.note(Gate::Restarts, restarts)?;
        self.remember(level).await;
        let wins = self.wins(level).await;
        self.shoot("3-won").await;
        self.note(Gate::Wins, wins.clone())?;
        let seed = same_levels(levels.clone(), self.levels().await);
        self.note(Gate::Seed, seed)?;

        let mut solved = wins.map(drop).context(|| format!("level {}", level.unwrap_or("1")));
        for level in self.named.iter().skip(1) {
            solved = solved.and(self.wins(Some(level)).await.map(drop).context(|| format!("level {level}")));
        }
        self.note(Gate::Lifecycle, self.lifecycle())?;
        self.note(Gate::Console, self.console())?;
        let scope = self.scope(levels).await.and_then(|scope| solved.map(|()| scope));
        self.note(Gate::Scope, scope)?;
        if has_blueprint
            && self.tab.visit(&self.stage.blueprint(self.named), "document.body.dataset.drawn === 'true'").await.is_ok()
        {
            self.shoot("4-blueprint").await;
        }
        Ok(())
    }

    /// Records a gate's result, and says whether it passed.
    fn note(&mut self, gate: Gate, result: Result<String>) -> Result<bool> {
        match result {
            Err(error) if error.kind != Kind::Refused => Err(error),
            result => Ok(self.results.entry(gate).or_insert(result).is_ok()),
        }
    }

    async fn remember(&mut self, level: Option<&'a str>) {
        self.visits.push((level, self.tab.heard().await.unwrap_or_default()));
    }

    /// A screenshot that cannot be taken is missing from the evidence, and decides nothing.
    async fn shoot(&mut self, name: &'static str) {
        self.screenshots.extend(self.tab.screenshot().await.ok().map(|png| (name, png)));
    }

    async fn levels(&self) -> Result<Levels> {
        let levels = self.tab.command("levels", "levels").await?.levels;
        require(!levels.is_empty(), "the game lists no level").map(|()| levels)
    }

    fn console(&self) -> Result<String> {
        let errors = self.tab.errors().into_iter().unique().join("; ");
        require(errors.is_empty(), errors).map(|()| "no error was logged".into())
    }

    async fn draws(&mut self) -> Result<String> {
        let png = self.tab.screenshot().await?;
        let ink = self.tab.inked(&png).await?;
        self.screenshots.push(("1-start", png));
        let seen = format!("{} of the screen is drawn on", percent(ink));
        require(ink >= LEAST_INK, format!("only {seen}")).map(|()| seen)
    }

    async fn input(&self) -> Result<String> {
        let (hint, before) = (self.tab.command("hint", "hint").await?, self.tab.screenshot().await?);
        let first = hint
            .win
            .iter()
            .chain(&hint.lose)
            .flatten()
            .next()
            .ok_or_else(|| Error::refused("the game offers no move"))?;
        self.tab.click(&[*first], "move").await.context(|| "after a click")?;
        require(self.tab.screenshot().await? != before, "a click left the screen as it was")?;
        Ok("a click made a move and changed the screen".into())
    }

    async fn wins(&mut self, level: Option<&'a str>) -> Result<String> {
        self.tab.load(&self.stage.after, level).await?;
        let moves = self
            .tab
            .command("hint", "hint")
            .await?
            .win
            .ok_or_else(|| Error::refused("the solver found no way to win"))?;
        let won = self.tab.click(&moves, "win").await.context(|| "after the solver's moves");
        self.remember(level).await;
        won.map(|()| format!("the solver won in {}", counted(moves.len(), "move")))
    }

    async fn restarts(&mut self, level: Option<&str>) -> Result<String> {
        self.tab.load(&self.stage.after, level).await?;
        let moves = self
            .tab
            .command("hint", "hint")
            .await?
            .lose
            .ok_or_else(|| Error::refused("even the worst play does not lose"))?;
        self.tab.click(&moves, "lose").await.context(|| "after losing moves")?;
        self.shoot("2-lost").await;
        self.tab.command("restart", "start").await.context(|| "after `restart`")?;
        self.tab.click(&moves, "lose").await.context(|| "after the same moves again")?;
        let heard = self.tab.heard().await?;
        let tries = heard.split(|heard| heard.r#type == "start").skip(1);
        let moves_made = tries.map(|heard| heard.iter().filter(|heard| heard.r#type == "move").count()).collect_vec();
        require(
            matches!(moves_made[..], [first, second] if first == second),
            "the second try did not begin as the first did",
        )?;
        Ok(format!("lost in {}, restarted, and lost the same way", counted(moves.len(), "move")))
    }

    fn lifecycle(&self) -> Result<String> {
        for (level, heard) in &self.visits {
            let mut last = "loading";
            for event in heard {
                let kind = event.r#type.as_str();
                let follows: &[&str] = match kind {
                    "config" => &["loading"],
                    "ready" => &["config"],
                    "start" => &["ready", "start", "move", "win", "lose"],
                    "move" | "win" | "lose" => &["start", "move"],
                    _ => continue,
                };
                require(follows.contains(&last), format!("`{kind}` came after `{last}`"))?;
                let is_right_level = kind != "start"
                    || last != "ready"
                    || level.is_none_or(|level| event.level.as_deref() == Some(level));
                require(is_right_level, "it started another level than the one configured")?;
                last = kind;
            }
        }
        Ok(format!("every event of {} came in order", counted(self.visits.len(), "visit")))
    }

    async fn scope(&self, after: Result<Levels>) -> Result<String> {
        let before = self.tab.load(&self.stage.before, None).await.context(|| "before the change");
        let changed = differing(&before.and(self.levels().await)?, &after?);
        let unnamed = changed.iter().filter(|level| !self.named.contains(level)).join(", ");
        require(unnamed.is_empty(), format!("levels changed that the bet does not name: {unnamed}"))?;
        Ok(if changed.is_empty() {
            "no level changed".into()
        } else {
            format!("changed, and solved: level {}", changed.iter().join(", "))
        })
    }

    fn finish(mut self) -> Played {
        let result = |&gate| {
            let result = self
                .results
                .remove(&gate)
                .unwrap_or_else(|| Err(Error::refused("not tried, since the game does not load")));
            GateResult { gate, passed: result.is_ok(), detail: result.unwrap_or_else(|error| error.message) }
        };
        let gates = Gate::VARIANTS.iter().map(result).collect();
        let visits = self.visits.iter().map(|(_, heard)| {
            let kinds =
                heard.iter().map(|heard| crate::domain::format::clip(&heard.r#type, 20)).dedup_with_count().take(100);
            format!(
                "heard: {}",
                kinds.map(|(count, kind)| if count > 1 { format!("{kind} ×{count}") } else { kind }).join(", ")
            )
        });
        let log = visits.chain(self.tab.errors().into_iter().map(|error| format!("console: {error}"))).collect();
        Played { gates, screenshots: self.screenshots, log }
    }
}

fn same_levels(first: Result<Levels>, second: Result<Levels>) -> Result<String> {
    let first = first?;
    let unsteady = differing(&first, &second?).iter().join(", ");
    require(unsteady.is_empty(), format!("levels came out differently on a second load: {unsteady}"))?;
    Ok(format!("two loads made the same {}", counted(first.len(), "level")))
}

fn differing(one: &Levels, other: &Levels) -> BTreeSet<String> {
    one.keys().chain(other.keys()).filter(|id| one.get(*id) != other.get(*id)).cloned().collect()
}

fn require(holds: bool, otherwise: impl Into<String>) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::refused(otherwise)) }
}
