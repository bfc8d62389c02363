//! The model loop, the council with a model, and MCP.

mod council;
mod fence;
mod mcp;
mod night;
mod peers;
mod portfolio;
mod runtime;
pub mod server;
mod tools;
mod window;
