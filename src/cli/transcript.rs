//! `reckon transcript`.

use serde::Serialize;

use super::{Invocation, output};
use crate::council::{self, Replay};
use crate::domain::Date;
use crate::domain::format::{clip, count, counted};
use crate::error::{Error, Result};
use crate::ledger::State;
use crate::ledger::transcripts::{Transcript, Turn, TurnKind, Usage};

const SHORT_TURN: usize = 1_500;

/// Read the models' conversations, or replay a night from them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  reckon transcript list --date 2026-03-01
  reckon transcript show nightly-2026-03-01-1.host
  reckon transcript replay --date 2026-03-01")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List a date's conversations, with their tokens and cost
    List {
        /// [default: the latest date that has any]
        #[arg(long)]
        date: Option<Date>,
    },
    /// Print one conversation
    Show {
        id: String,
        /// Print long prompts and results whole
        #[arg(long)]
        full: bool,
    },
    /// Hold a council again from its transcripts, with no model call; exits 3 if anything differs
    Replay {
        /// [default: the latest date that has any]
        #[arg(long)]
        date: Option<Date>,
    },
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    transcript: Transcript,
    #[serde(flatten)]
    usage: Usage,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    transcript: Transcript,
    turns: Vec<Turn>,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let workspace = invocation.workspace().await?;
    let state = workspace.ledger.state().await?;
    let latest = state.last_transcript_date().await?.unwrap_or(workspace.yesterday());
    match args.action {
        Action::List { date } => list(&state, date.unwrap_or(latest), invocation).await,
        Action::Show { id, full } => {
            let unknown = || {
                Error::failed(format!("there is no transcript {id}")).hint("`reckon transcript list` gives their ids")
            };
            let shown =
                Shown { transcript: state.get(&id).await?.ok_or_else(unknown)?, turns: state.turns(&id).await? };
            invocation.print(&shown, || conversation(&shown, if full { usize::MAX } else { SHORT_TURN }))
        }
        Action::Replay { date } => {
            let replays = council::replay(&workspace, date.unwrap_or(latest)).await?;
            invocation.print(&replays, || itertools::join(replays.iter().map(replayed), "\n"))?;
            let differs = Error::refused("the replay differs from the record");
            let differs = differs.details(replays.iter().flat_map(|replay| &replay.found.differences));
            if differs.details.is_empty() { Ok(()) } else { Err(differs) }
        }
    }
}

async fn list(state: &State, date: Date, invocation: &Invocation) -> Result<()> {
    let calls = state.model_calls(date, date).await?;
    let listed = |transcript: Transcript| Listed {
        usage: Usage::of(calls.iter().filter(|call| call.transcript == transcript.id)),
        transcript,
    };
    let rows: Vec<Listed> = state.transcripts(date, date).await?.into_iter().map(listed).collect();
    let tokens = |tokens: Option<u64>| output::maybe(tokens, |tokens| count(tokens as i64));
    let cells = |Listed { transcript, usage }: &Listed| {
        vec![
            transcript.id.clone(),
            transcript.model.clone(),
            transcript.state.to_string(),
            usage.calls.to_string(),
            tokens(usage.input_tokens),
            tokens(usage.output_tokens),
            output::maybe(usage.cost, |cost| format!("{cost:.4}{}", if usage.unpriced_calls > 0 { "+" } else { "" })),
            transcript.note.clone().unwrap_or_default(),
        ]
    };
    invocation.print(&rows, || match rows.is_empty() {
        true => format!("No model was called for {date}."),
        false => output::table(
            &["id", "model", "state", "calls", "tokens in", "tokens out", "cost", "note"],
            rows.iter().map(cells),
        ),
    })
}

fn conversation(Shown { transcript, turns }: &Shown, longest: usize) -> String {
    let note = transcript.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
    let mut text = format!("{}, by {}; {}{note}\n", transcript.title, transcript.model, transcript.state);
    for turn in turns {
        let is_reply = turn.kind == TurnKind::Reply;
        let of = turn.calls.first().filter(|_| !is_reply).map(|call| format!(" of {}", call.tool)).unwrap_or_default();
        let failed = if turn.failed && turn.kind == TurnKind::Result { ", refused" } else { "" };
        text += &format!("\n[{}] {}{of}{failed}\n", turn.number, turn.kind);
        let calls =
            turn.calls.iter().filter(|_| is_reply).map(|call| format!("calls {} {}", call.tool, call.arguments));
        for line in clip(&turn.text, longest).lines().map(String::from).chain(calls) {
            text += &format!("    {line}\n");
        }
    }
    text
}

fn replayed(replay: &Replay) -> String {
    let mut text = format!(
        "{}: {}, {} run again, {}\n",
        replay.sitting,
        counted(replay.found.conversations, "conversation"),
        counted(replay.found.calls, "tool call"),
        counted(replay.found.differences.len(), "difference"),
    );
    text.extend(replay.failure.iter().map(|failure| format!("  failed: {failure}\n")));
    text.extend(
        replay.proposals.iter().map(|bet| format!("  {}  {}, {}: {}\n", bet.id, bet.game, bet.target, bet.change)),
    );
    text
}
