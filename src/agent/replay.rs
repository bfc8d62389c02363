//! A conversation again, from its transcript: the replies are the recorded ones, and each read-only
//! tool runs anew and is compared with what it gave. Other tools' recorded results stand.

use std::sync::Mutex;

use serde::Serialize;

use super::{Assignment, Ending, Log, Secrets, Tool, lock};
use crate::domain::TaskState;
use crate::domain::format::clip;
use crate::error::Result;
use crate::ledger::transcripts::{Transcript, TurnKind};
use crate::workspace::Workspace;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Replayed {
    pub conversations: usize,
    /// Tool calls that were run again.
    pub calls: usize,
    /// Those that gave something else this time.
    pub differences: Vec<String>,
}

pub(super) async fn run(workspace: &Workspace, assignment: &Assignment, found: &Mutex<Replayed>) -> Result<Ending> {
    let (state, secrets) = (workspace.ledger.state().await?, Secrets::of(&workspace.config));
    let mut log = Log::default();
    let Some(transcript) = state.get::<Transcript>(&assignment.id).await? else {
        return Ok(Ending { log, failure: Some("it has no transcript".into()) });
    };
    lock(found).conversations += 1;
    for turn in state.turns(&transcript.id).await? {
        if let (TurnKind::Result, [call]) = (turn.kind, turn.calls.as_slice())
            && let Some(tool) = Tool::find(&assignment.tools, &call.tool).ok().filter(|tool| tool.is_read_only)
        {
            let result = tool.call(call.arguments.clone(), log.clone()).await;
            let text = secrets.scrub(&result.unwrap_or_else(|error| error.to_string()));
            let mut found = lock(found);
            found.calls += 1;
            if text != turn.text {
                let (id, number) = (&transcript.id, turn.number);
                found.differences.push(format!("{id}, turn {number}: {} now gives: {}", call.tool, clip(&text, 200)));
            }
        }
        log.push(turn);
    }
    let unfinished = (transcript.state == TaskState::Running).then(|| "it has not ended".to_owned());
    Ok(Ending { log, failure: transcript.note.or(unfinished) })
}
