//! The analysts, the council by rule, the simulator and the demo.

mod accuracy;
mod causes;
mod council;
mod demo;
mod north_star;
mod simulator;
mod studio;

use std::path::Path;

use reckon::catalog::Catalog;
use reckon::domain::{Date, Source};
use reckon::ledger::findings::Finding;
use reckon::workspace::Workspace;
use strum::VariantArray;

use crate::support::publish;

async fn catalog(workspace: &Workspace) -> Catalog {
    Catalog::open(workspace, &workspace.ledger.state().await.unwrap()).await.unwrap()
}

/// Publishes the CSV files in the date's inbox, without the gate.
async fn publish_inbox(workspace: &Workspace, date: Date) {
    let folder = workspace.root.join(Path::new("inbox").join(date.to_string()));
    let file = |source: &Source| Some((*source, std::fs::read_to_string(folder.join(format!("{source}.csv"))).ok()?));
    let files: Vec<_> = Source::VARIANTS.iter().filter(|source| **source != Source::AbUnits).filter_map(file).collect();
    let tables: Vec<_> = files.iter().map(|(source, text)| (*source, text.as_str())).collect();
    publish(workspace, &date.to_string(), &tables).await;
}

/// Runs the analysts, and commits what they find.
async fn find(workspace: &Workspace, date: Date) -> Vec<Finding> {
    let effects = reckon::analysis::find(&catalog(workspace).await, date).await.unwrap();
    workspace.ledger.commit("findings", effects).await.unwrap().findings_on(date).await.unwrap()
}
