//! `reckon runs`.

use serde::Serialize;

use super::{Invocation, output};
use crate::domain::Date;
use crate::domain::format::{clip, count};
use crate::error::Result;
use crate::jobs;
use crate::ledger::tasks::Task;
use crate::ledger::transcripts::Usage;

/// List tasks with their attempts and cost, or retry one
#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "\
Examples:
  reckon runs
  reckon runs --date 2026-03-01
  reckon runs retry 2026-03-01 council
  reckon transcript list              What the models said"
)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only this date's tasks
    #[arg(long)]
    date: Option<Date>,
    /// How many tasks, latest first
    #[arg(long, default_value_t = 30)]
    limit: u32,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Do a task again, and whatever follows from it
    Retry {
        date: Date,
        task: String,
        #[arg(long, default_value = jobs::nightly::JOB)]
        job: String,
    },
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    task: Task,
    usage: Option<Usage>,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let workspace = invocation.workspace().await?;
    let mut date = args.date;
    if let Some(Action::Retry { date: day, task, job }) = args.action {
        jobs::retry(&workspace, &job, day, &task).await?;
        date = Some(day);
    }
    let state = workspace.ledger.state().await?;
    let tasks = match date {
        Some(date) => state.tasks_on(date).await?,
        None => state.recent_tasks(args.limit, 0).await?,
    };
    let dates = || tasks.iter().map(|task| task.date);
    let costs = state.cost_by_task(dates().min().unwrap_or_default(), dates().max().unwrap_or_default()).await?;
    let row = |task: Task| {
        let cost = costs.iter().find(|cost| (cost.date, &cost.job, &cost.task) == (task.date, &task.job, &task.task));
        Row { usage: cost.map(|cost| cost.usage.clone()), task }
    };
    let rows: Vec<Row> = tasks.into_iter().map(row).collect();
    invocation.print(&rows, || if rows.is_empty() { "Nothing has run.".into() } else { table(&rows) })
}

fn table(rows: &[Row]) -> String {
    let cells = |Row { task, usage }: &Row| {
        let took = task.finished_at.zip(task.started_at).map(|(end, start)| (end - start).as_seconds_f64());
        vec![
            task.date.to_string(),
            task.job.clone(),
            task.task.clone(),
            task.state.to_string(),
            task.attempts.to_string(),
            output::maybe(took, |seconds| format!("{seconds:.1}")),
            output::maybe(
                usage.as_ref().and_then(|usage| Some(usage.input_tokens? + usage.output_tokens?)),
                |tokens| count(tokens as i64),
            ),
            output::maybe(usage.as_ref().and_then(|usage| usage.cost), |cost| format!("{cost:.4}")),
            clip(task.note.as_deref().and_then(|note| note.lines().next()).unwrap_or_default(), 90),
        ]
    };
    output::table(
        &["date", "job", "task", "state", "attempts", "seconds", "tokens", "cost", "note"],
        rows.iter().map(cells),
    )
}
