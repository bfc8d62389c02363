//! A layer as Markdown, in a fixed order, so that a diff shows only what changed.

use itertools::Itertools;

use super::show::facts;
use crate::domain::Layer;
use crate::error::Result;
use crate::ledger::State;

pub async fn export(state: &State, layer: Layer) -> Result<String> {
    let mut memories = state.memories_in(layer).await?;
    memories
        .sort_by(|a, b| (a.is_retired(), &a.scope, &a.lever, &a.id).cmp(&(b.is_retired(), &b.scope, &b.lever, &b.id)));
    let heading = match layer {
        Layer::Charter => "Charter",
        Layer::Playbook => "Playbooks and dossiers",
        Layer::Lesson => "Lessons",
        Layer::Archive => "Archive",
    };
    let mut text = format!("# {heading}\n");
    for memory in &memories {
        // Quoted, so that a text's own headings and open fences cannot swallow the entries after it.
        let quoted = memory.basis.lines().map(|line| format!("> {line}").trim_end().to_owned()).join("\n");
        let entry = format!("\n## {}\n\n{}\n\n{quoted}\n", memory.claim.split_whitespace().join(" "), facts(memory));
        text.push_str(&entry.replace('<', "&lt;"));
    }
    Ok(text)
}
