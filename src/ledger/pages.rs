//! Paged lists for the pages.
