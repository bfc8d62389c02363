//! The pages and the JSON API of `reckon serve`: rendered here, with no script and nothing from outside.
//!
//! They hold no rules: each action calls the function that the command line calls. A request passes
//! [`reply::finish`], then [`access`], and reaches its handler as a [`Visit`].

mod access;
mod actions;
mod api;
mod app;
mod deliveries;
mod download;
mod monitor;
mod pages;
mod reply;
pub mod reviewers;
mod server;
mod sign_in;
mod visit;

pub use app::App;
pub use reply::{Failure, Reply};
pub use server::Server;
pub use visit::Visit;
