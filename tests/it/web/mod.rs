//! The morning report and the pages.

mod access;
mod browser;
mod fixture;
mod pages;
mod report;
mod review;
pub mod served;
mod speed;
mod text;
