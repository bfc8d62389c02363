//! Writing a bet, or editing one. The form speaks in percent; the gate decides.

use std::collections::BTreeMap;

use axum::extract::{Path, Query};
use axum::routing::get;
use axum::{Form, Router};
use itertools::{Itertools, izip};
use serde::Serialize;
use serde_json::json;

use super::proposal::go_to;
use crate::domain::{Bet, Evidence, Mechanism, Move, ProposalId, Source, Word};
use crate::error::{Error, Result};
use crate::ledger::proposals::Proposal;
use crate::metrics::Definition;
use crate::web::{App, Failure, Reply, Visit};
use crate::{bets, metrics};

pub(super) fn routes() -> Router<App> {
    Router::new().route("/proposals/new", get(blank).post(place)).route("/proposals/{id}/edit", get(filled).post(edit))
}

type Pairs = Vec<(String, String)>;

/// The form as it was typed, so that a refusal loses nothing. A figure's three fields repeat.
#[derive(Default, Serialize)]
struct Fields(BTreeMap<String, Vec<String>>);

async fn blank(visit: Visit, Query(given): Query<Pairs>) -> Reply {
    let config = &visit.workspace.config;
    let usual = [
        ("metric", config.north_star.clone()),
        ("min_lift", percent(config.min_lift(&config.north_star))),
        ("days", "7".into()),
    ];
    let fields = Fields::of(given.into_iter().chain(usual.map(|(name, value)| (name.into(), value))));
    show(&visit, None, &fields, None).await
}

async fn place(visit: Visit, Form(typed): Form<Pairs>) -> Reply {
    let fields = Fields::of(typed);
    match async { visit.place(fields.bet(None)?).await }.await {
        Ok(proposal) => go_to(&proposal.id),
        Err(error) => show(&visit, None, &fields, Some(error)).await,
    }
}

async fn filled(visit: Visit, Path(id): Path<ProposalId>) -> Reply {
    let proposal: Proposal = visit.find("proposal", &id).await?;
    bets::editable(&proposal)?;
    show(&visit, Some(&proposal), &Fields::showing(proposal.bet()), None).await
}

async fn edit(visit: Visit, Path(id): Path<ProposalId>, Form(typed): Form<Pairs>) -> Reply {
    let (old, fields) = (visit.find::<Proposal>("proposal", &id).await?, Fields::of(typed));
    let edit = async {
        let is_stale = fields.text("seen").parse().is_ok_and(|seen: usize| seen != old.reviews.len());
        if let Some(last) = old.reviews.last().filter(|_| is_stale) {
            return Err(Error::refused(format!("{} changed {id} after you opened this form", last.by))
                .hint("saving again replaces their version with yours"));
        }
        // The form is read against `old`, so the edit holds only while that is the latest version.
        bets::edit_seen(&visit.workspace, &id, &visit.reviewer, fields.bet(Some(&old))?, Some(old.reviews.len())).await
    };
    match Box::pin(edit).await {
        Ok(_) => go_to(&id),
        Err(error) => show(&visit, Some(&old), &fields, Some(error)).await,
    }
}

async fn show(visit: &Visit, proposal: Option<&Proposal>, fields: &Fields, refusal: Option<Error>) -> Reply {
    let config = &visit.workspace.config;
    let mut games = Vec::new();
    if let Some(batch) = visit.state.latest_published().await? {
        let panel = metrics::game_panel(&visit.catalog().await?, "players", batch.date..=batch.date).await?;
        games.extend(panel.into_iter().flat_map(|panel| panel.series).map(|series| series.game));
    }
    let metrics = Definition::all(config, Source::Games)?.into_iter().map(|metric| metric.name);
    let data = json!({
        "proposal": proposal,
        "fields": fields,
        "games": games,
        "levers": config.boundaries.levers,
        "metrics": metrics.chain(config.metrics.keys().cloned()).unique().collect_vec(),
    });
    match refusal {
        Some(error) => visit.page_with(Failure::from(error), "pages/bet-form.html", data).await,
        None => visit.page("pages/bet-form.html", data).await,
    }
}

impl Fields {
    fn of(pairs: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut fields = Self::default();
        for (name, value) in pairs {
            fields.0.entry(name).or_default().push(value.replace("\r\n", "\n"));
        }
        fields
    }

    fn showing(bet: Bet) -> Self {
        let (mechanism, mechanism_move) =
            bet.mechanism.map(|mechanism| (mechanism.metric, mechanism.r#move.to_string())).unzip();
        let required = [
            ("game", bet.game.0),
            ("lever", bet.lever),
            ("move", bet.r#move.to_string()),
            ("target", bet.target),
            ("change", bet.change),
            ("reason", bet.reason),
            ("metric", bet.metric),
            ("low", percent(bet.low)),
            ("high", percent(bet.high)),
            ("min_lift", percent(bet.min_lift)),
            ("days", bet.days.to_string()),
            ("cites", bet.cites.iter().join("\n")),
        ];
        let optional = [
            ("variant", bet.variant),
            ("rollback", bet.rollback),
            ("objection", bet.objection),
            ("why_first", bet.why_first),
            ("mechanism", mechanism),
            ("mechanism_move", mechanism_move),
        ];
        let figures = bet.evidence.into_iter();
        let figures =
            figures.flat_map(|item| [("claim", item.claim), ("query", item.query), ("value", item.value.to_string())]);
        let optional = optional.into_iter().filter_map(|(name, value)| Some((name, value?)));
        Self::of(required.into_iter().chain(optional).chain(figures).map(|(name, value)| (name.into(), value)))
    }

    fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.get(name).into_iter().flatten().map(|value| value.trim())
    }

    fn text(&self, name: &str) -> String {
        self.all(name).next().unwrap_or_default().into()
    }

    fn optional(&self, name: &str) -> Option<String> {
        Some(self.text(name)).filter(|text| !text.is_empty())
    }

    /// A figure that was left as shown keeps every digit, since a changed prediction changes its author.
    fn fraction(&self, name: &str, old: Option<f64>) -> Result<f64> {
        let text = self.text(name);
        let typed = || format!("{}e-2", text.trim_end_matches('%').trim()).parse().ok();
        old.filter(|old| percent(*old) == text)
            .or_else(typed)
            .ok_or_else(|| wrong(name, &text, "a percentage, such as 1.5"))
    }

    fn direction(&self, name: &str) -> Result<Move> {
        Move::from_word(&self.text(name)).ok_or_else(|| wrong(name, &self.text(name), "up or down"))
    }

    fn bet(&self, old: Option<&Proposal>) -> Result<Bet> {
        let figure = |(claim, query, value): (&str, &str, &str)| {
            let value = value.parse().map_err(|_| wrong("value", value, "the number that its query gives"))?;
            Ok(Evidence { claim: claim.into(), query: query.into(), value })
        };
        let figures =
            izip!(self.all("claim"), self.all("query"), self.all("value")).filter(|typed| *typed != ("", "", ""));
        let mechanism = |metric| Ok::<_, Error>(Mechanism { metric, r#move: self.direction("mechanism_move")? });
        Ok(Bet {
            game: self.text("game").into(),
            lever: self.text("lever"),
            r#move: self.direction("move")?,
            target: self.text("target"),
            change: self.text("change"),
            reason: self.text("reason"),
            metric: self.text("metric"),
            low: self.fraction("low", old.map(|old| old.low))?,
            high: self.fraction("high", old.map(|old| old.high))?,
            min_lift: self.fraction("min_lift", old.map(|old| old.min_lift))?,
            days: self.text("days").parse().map_err(|_| wrong("days", &self.text("days"), "a whole number"))?,
            cites: self.text("cites").lines().map(str::trim).filter(|id| !id.is_empty()).map(Into::into).collect(),
            variant: self.optional("variant"),
            rollback: self.optional("rollback"),
            objection: self.optional("objection"),
            why_first: self.optional("why_first"),
            mechanism: self.optional("mechanism").map(mechanism).transpose()?,
            evidence: figures.map(figure).collect::<Result<_>>()?,
        })
    }
}

fn percent(fraction: f64) -> String {
    ((fraction * 1e8).round() / 1e6).to_string()
}

fn wrong(name: &str, typed: &str, wanted: &str) -> Error {
    Error::refused(format!("`{name}` is {typed:?}, and must be {wanted}"))
}
