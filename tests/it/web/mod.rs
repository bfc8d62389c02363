//! The morning report and the pages.

mod access;
mod browser;
mod fixture;
mod pages;
mod report;
mod review;
mod served;
mod speed;
mod text;
