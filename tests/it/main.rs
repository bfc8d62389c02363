//! Every test is in this one binary, since each binary takes seconds to link.

mod agent;
mod analysis;
mod bets;
mod deliver;
mod floors;
mod gate;
mod help;
mod jobs;
mod memory;
mod read;
mod settle;
mod stores;
mod support;
mod web;
