//! The stages that a night will call and that are not in the tree yet. Each does nothing, and says so.

pub mod analysis {
    pub async fn find(
        catalog: &crate::catalog::Catalog,
        _: crate::domain::Date,
    ) -> crate::error::Result<crate::ledger::Effects> {
        Ok(catalog.state().effects())
    }
}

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
