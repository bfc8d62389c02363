//! The model loop, the council with a model, and MCP.

mod fence;
mod runtime;
pub mod server;
mod window;
