//! The simulated team: it reviews the queue each morning, starts what it approves, and ships what wins.

use crate::bets;
use crate::domain::{BetState, Date, Decision};
use crate::error::Result;
use crate::sim::Portfolio;
use crate::workspace::Workspace;

const NAME: &str = "simulated reviewer";
const LONGEST_DAYS: u32 = 14;

pub(super) async fn decide(workspace: &Workspace, portfolio: &mut Portfolio) -> Result<()> {
    for bet in workspace.ledger.state().await?.proposals_in(BetState::Pending).await? {
        if bet.days > LONGEST_DAYS {
            bets::reject(workspace, &bet.id, NAME, Some("Too long to wait for so small a gain.")).await?;
        } else {
            let bet = bets::approve(workspace, &bet.id, NAME, None).await?;
            portfolio.test(bet.bet().into(), workspace.today(), bet.days, Some(bet.id));
        }
    }
    Ok(())
}

pub(super) async fn ship_winners(workspace: &Workspace, portfolio: &mut Portfolio, night: Date) -> Result<()> {
    let settled = workspace.ledger.state().await?.settled_on(night).await?;
    for winner in settled.iter().filter(|row| row.decision == Some(Decision::Ship)) {
        portfolio.ship(&winner.experiment, workspace.today());
    }
    Ok(())
}
