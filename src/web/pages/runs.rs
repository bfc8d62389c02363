//! Runs: each day's tasks, what they cost, and the conversations that they held.

use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Redirect};
use axum::routing::{get, post};
use axum::{Form, Router};
use serde_json::json;

use crate::domain::Date;
use crate::ledger::pages::PageNumber;
use crate::ledger::transcripts::{Transcript, Usage};
use crate::web::actions::Retry;
use crate::web::{App, Reply, Visit};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/runs", get(list))
        .route("/runs/{date}", get(show))
        .route("/runs/{date}/retry", post(retry))
        .route("/debates/{date}", get(debate))
        .route("/transcripts/{id}", get(transcript))
}

async fn list(visit: Visit, Query(page): Query<PageNumber>) -> Reply {
    let page = visit.state.run_date_page(page).await?;
    let mut days = Vec::new();
    if let (Some(&to), Some(&from)) = (page.items.first(), page.items.last()) {
        let (tasks, calls) = (visit.state.tasks_from_to(from, to).await?, visit.state.model_calls(from, to).await?);
        for &date in &page.items {
            let tasks: Vec<_> = tasks
                .iter()
                .filter(|task| task.date == date)
                .map(|task| json!({ "task": task.task, "state": task.state }))
                .collect();
            days.push(json!({ "date": date, "tasks": tasks, "usage": Usage::of(calls.iter().filter(|call| call.date == date)) }));
        }
    }
    visit.page("pages/runs.html", json!({ "page": page, "days": days })).await
}

async fn show(visit: Visit, Path(date): Path<Date>) -> Reply {
    let state = &visit.state;
    let data = json!({
        "date": date,
        "tasks": state.tasks_on(date).await?,
        "has_batch": state.batch(date).await?.is_some(),
        "costs": state.cost_by_task(date, date).await?,
        "transcripts": state.transcripts(date, date).await?,
    });
    visit.page("pages/run.html", data).await
}

async fn retry(visit: Visit, Path(date): Path<Date>, Form(task): Form<Retry>) -> Reply {
    visit.retry(date, task).await?;
    Ok(Redirect::to(&format!("/runs/{date}")).into_response())
}

async fn debate(visit: Visit, Path(date): Path<Date>) -> Reply {
    let state = &visit.state;
    let data = json!({
        "date": date,
        "tasks": state.tasks_on(date).await?,
        "transcripts": state.transcripts(date, date).await?,
        "findings": state.findings_on(date).await?,
    });
    visit.page("pages/debate.html", data).await
}

async fn transcript(visit: Visit, Path(id): Path<String>) -> Reply {
    let transcript: Transcript = visit.find("transcript", &id).await?;
    let calls = visit.state.model_calls(transcript.date, transcript.date).await?;
    let usage = Usage::of(calls.iter().filter(|call| call.transcript == id));
    let data = json!({ "transcript": transcript, "turns": visit.state.turns(&id).await?, "usage": usage });
    visit.page("pages/transcript.html", data).await
}
