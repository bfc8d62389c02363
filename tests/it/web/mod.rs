//! The morning report and the pages.

mod report;
