//! `reckon kb`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::Itertools;
use serde_json::json;
use strum::VariantArray;

use super::{Actor, Invocation, output};
use crate::domain::{AuthorKind, EvidenceLevel, GameId, Layer, MemoryId, MemoryStatus, Move, Time, Word, format};
use crate::error::{Context, Result};
use crate::jobs;
use crate::memory::{self, Author, Direction, Hit, Memory, Query, Suggestion, confidence_text};
use crate::workspace::Workspace;

/// Search and govern the knowledge base
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  reckon kb search 'easier levels and retention' --game zuma
  reckon kb search 'more moves at level 17' --tried      Have we tried this?
  reckon kb queue                                        What waits for a decision
  reckon kb retire lesson:3f2a9c81d04e --reason 'the level map was rebuilt'
  reckon kb import postmortems/*.md")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    actor: Actor,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Search every layer, in English or Chinese
    Search(Search),
    /// Show a memory, its evidence and who relied on it
    Show { id: MemoryId },
    /// List a memory's versions, each with its cause
    History { id: MemoryId },
    /// List what waits for a person: questioned, suggested, stale and promotable lessons
    Queue,
    /// Suggest a lesson; it starts as a candidate
    Add(Add),
    /// Make a candidate active, or keep a lesson that was questioned or is stale
    Approve(Ruling),
    /// Take a lesson or an imported document out of use
    Retire(Ruling),
    /// Put an active lesson into its game's dossier or its lever's playbook
    Promote {
        id: MemoryId,
        /// Keep it out, or take it out again
        #[arg(long)]
        decline: bool,
    },
    /// Take Markdown or JSON Lines (id, title, text) into the archive
    Import {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Write the knowledge base as Markdown, for git
    Export {
        /// Write a file for each layer here, instead of printing
        folder: Option<PathBuf>,
        /// Only this layer; may be repeated
        #[arg(long, value_parser = word::<Layer>(), ignore_case = true)]
        layer: Vec<Layer>,
    },
}

#[derive(clap::Args)]
struct Search {
    /// Plain words; punctuation has no meaning
    #[arg(allow_hyphen_values = true)]
    query: String,
    #[arg(hide = true)]
    more_words: Vec<String>,
    /// Only what is about this game, and the portfolio's lessons
    #[arg(long)]
    game: Option<GameId>,
    /// Only this layer
    #[arg(long, value_parser = word::<Layer>(), ignore_case = true)]
    layer: Option<Layer>,
    /// Only what is about this lever
    #[arg(long)]
    lever: Option<String>,
    /// Only this status
    #[arg(long, value_parser = word::<MemoryStatus>(), ignore_case = true)]
    status: Option<MemoryStatus>,
    /// Include what is retired
    #[arg(long)]
    all: bool,
    /// Only earlier bets, rejected ones too, and experiments
    #[arg(long)]
    tried: bool,
    /// The most results to show
    #[arg(long, default_value_t = Query::default().limit)]
    limit: usize,
}

#[derive(clap::Args)]
struct Add {
    /// The conclusion, in one sentence, with no dates or figures
    claim: String,
    /// What it rests on
    #[arg(long, default_value = "", hide_default_value = true)]
    basis: String,
    /// The game it is about [default: the portfolio]
    #[arg(long, alias = "scope")]
    game: Option<GameId>,
    /// With --move, --metric and --direction, lets experiments confirm or retire the lesson
    #[arg(long)]
    lever: Option<String>,
    /// Which way the lever goes
    #[arg(long = "move", value_name = "MOVE", value_parser = word::<Move>(), ignore_case = true)]
    way: Option<Move>,
    /// The metric that the move bears on
    #[arg(long)]
    metric: Option<String>,
    /// What the move does to the metric
    #[arg(long, value_parser = word::<Direction>(), ignore_case = true)]
    direction: Option<Direction>,
    /// How well it is supported [default: inference]
    #[arg(long, value_parser = word::<EvidenceLevel>(), ignore_case = true)]
    evidence: Option<EvidenceLevel>,
}

#[derive(clap::Args)]
struct Ruling {
    id: MemoryId,
    /// Why, for the record
    #[arg(long, alias = "note")]
    reason: Option<String>,
}

/// Reads one of a closed set of words, which the help and the error then list.
fn word<T: VariantArray + Word + Clone + Send + Sync>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::VARIANTS.iter().map(Word::as_str)).try_map(|text| T::from_word(&text).ok_or("unknown"))
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let (workspace, by) = (&invocation.workspace().await?, &args.actor.name());
    let changed = match args.action {
        Action::Search(search) => return search.run(workspace, invocation).await,
        Action::Show { id } => {
            let shown = memory::show(workspace, &workspace.ledger.state().await?, &id).await?;
            return invocation.print(&shown, || shown.text());
        }
        Action::History { id } => return history(workspace, &id, invocation).await,
        Action::Queue => return queue(workspace, invocation).await,
        Action::Import { files } => {
            let done = memory::import(workspace, &files, by).await?;
            let added = format::counted(done.added, "new document");
            return invocation
                .print(&done, || format!("{added}, {} replaced, {} unchanged", done.replaced, done.unchanged));
        }
        Action::Export { folder, layer } => return export(workspace, folder, &layer, invocation).await,
        Action::Add(add) => add.run(workspace, by).await?,
        Action::Approve(Ruling { id, reason }) => memory::approve(workspace, &id, by, reason.as_deref()).await?,
        Action::Retire(Ruling { id, reason }) => memory::retire(workspace, &id, by, reason.as_deref()).await?,
        Action::Promote { id, decline } => memory::promote(workspace, &id, by, !decline).await?,
    };
    jobs::react(workspace).await?;
    invocation.print(&changed, || format!("{}  {}\n{}", changed.id, changed.claim, changed.cause))
}

impl Search {
    async fn run(self, workspace: &Workspace, invocation: &Invocation) -> Result<()> {
        let Self { query, more_words, game, layer, lever, status, all, tried, limit } = self;
        let text = std::iter::once(query).chain(more_words).join(" ");
        let query = Query { text, game, layer, lever, status, with_retired: all, tried, limit };
        let hits = memory::search(workspace, &workspace.ledger.state().await?, &query).await?;
        let entry = |hit: &Hit| {
            let line = |text: &str| format::clip(&text.split_whitespace().join(" "), 200);
            let confidence = hit
                .confidence
                .map(|confidence| format!(", confidence {}", confidence_text(confidence)))
                .unwrap_or_default();
            format!(
                "{}  ({}, {}{confidence})\n  {}\n  {}",
                hit.id,
                hit.layer,
                hit.status,
                line(&hit.claim),
                line(&hit.basis)
            )
        };
        invocation.print(&hits, || {
            if hits.is_empty() { "Nothing found.".into() } else { hits.iter().map(entry).join("\n\n") }
        })
    }
}

impl Add {
    async fn run(self, workspace: &Workspace, by: &str) -> Result<Memory> {
        let Self { claim, basis, game, lever, way, metric, direction, evidence } = self;
        let suggestion = Suggestion { claim, basis, game, lever, r#move: way, metric, direction, evidence };
        memory::suggest(
            workspace,
            &suggestion,
            &Author { name: by.into(), kind: AuthorKind::Person, conversation: None },
        )
        .await
    }
}

async fn history(workspace: &Workspace, id: &MemoryId, invocation: &Invocation) -> Result<()> {
    #[derive(serde::Serialize)]
    struct Row {
        #[serde(flatten)]
        memory: Memory,
        recorded_at: Time,
    }
    memory::refresh(workspace).await?;
    let versions = memory::history(&workspace.ledger.state().await?, id).await?;
    let rows = versions
        .into_iter()
        .map(|version| Row { memory: version.record, recorded_at: version.recorded_at })
        .collect_vec();
    let cells = |Row { memory, recorded_at }: &Row| {
        let confidence = output::maybe(memory.confidence, confidence_text);
        let date = workspace.config.date_at(*recorded_at).to_string();
        vec![memory.version.to_string(), date, memory.status.to_string(), confidence, memory.cause.clone()]
    };
    invocation.print(&rows, || {
        output::table(&["version", "recorded", "status", "confidence", "cause"], rows.iter().map(cells))
    })
}

async fn queue(workspace: &Workspace, invocation: &Invocation) -> Result<()> {
    let items = memory::governance_queue(workspace, &workspace.ledger.state().await?).await?;
    invocation.print(&items, || {
        if items.is_empty() {
            return "Nothing waits for a decision.".into();
        }
        let rows = items
            .iter()
            .map(|item| vec![item.id.to_string(), item.concern.to_string(), item.claim.clone(), item.reason.clone()]);
        let table = output::table(&["id", "concern", "claim", "why"], rows);
        format!("{table}\n\nAnswer with `reckon kb approve ID`, `reckon kb retire ID` or `reckon kb promote ID`.")
    })
}

async fn export(
    workspace: &Workspace,
    folder: Option<PathBuf>,
    layers: &[Layer],
    invocation: &Invocation,
) -> Result<()> {
    memory::refresh(workspace).await?;
    let state = workspace.ledger.state().await?;
    let mut texts = Vec::new();
    for &layer in Layer::VARIANTS.iter().filter(|layer| layers.is_empty() || layers.contains(layer)) {
        texts.push((layer, memory::export(&state, layer).await?));
    }
    let Some(folder) = folder else {
        let text = texts.iter().map(|(_, text)| text).join("\n");
        return invocation.print(&json!({ "markdown": text }), || text.clone());
    };
    tokio::fs::create_dir_all(&folder).await.context(|| folder.display())?;
    let mut files = Vec::new();
    for (layer, text) in texts {
        // The prefix keeps an export into knowledge/ from replacing the charter that it came from.
        let path = folder.join(format!("memory-{layer}.md"));
        tokio::fs::write(&path, text).await.context(|| path.display())?;
        files.push(path);
    }
    invocation.print(&json!({ "files": files }), || files.iter().map(|path| path.display()).join("\n"))
}
