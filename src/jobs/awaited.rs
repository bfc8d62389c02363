//! The stages that a night will call and that are not in the tree yet. Each does nothing, and says so.

pub mod council {
    use crate::ledger::{Effects, State, leases::Lease};
    use crate::{domain::Date, error::Result, workspace::Workspace};

    pub struct Convened {
        pub effects: Effects,
        pub failure: Option<String>,
        pub note: String,
    }

    pub async fn convene(_: &Workspace, state: &State, _: &Lease, _: Date) -> Result<Convened> {
        Ok(Convened { effects: state.effects(), failure: None, note: "there is no council yet".into() })
    }

    pub async fn pitch(_: &Workspace, _: &State, _: &Lease, _: Date) -> Result<Option<Convened>> {
        Ok(None)
    }
}

pub mod delivery {
    pub async fn advance(_: &crate::jobs::runner::Runner) -> crate::error::Result<()> {
        Ok(())
    }
}
