//! Lessons, their governance, the four layers and search.

mod context;
mod governance;
mod import;
mod lab;
mod layers;
mod lessons;
mod measured;
mod nights;
mod search;
