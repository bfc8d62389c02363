//! The council's tools and gate, served over the Model Context Protocol to a person's own assistant.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::agent::{Log, Secrets, Tool};
use crate::council::tools::Desk;
use crate::error::{Error, Result};
use crate::workspace::Workspace;

/// Serves on stdin and stdout until the client leaves. What it submits is recorded under `author`.
pub async fn serve(workspace: Workspace, author: String) -> Result<()> {
    let instructions = workspace.defaults.read("knowledge/prompts/assistant.md")?.into_owned();
    match (Server { workspace, author, instructions }).serve(rmcp::transport::stdio()).await {
        Ok(running) => Ok(running.waiting().await.map(drop)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

struct Server {
    workspace: Workspace,
    author: String,
    instructions: String,
}

impl Server {
    /// On the latest state and settings, since an assistant may stay connected for days.
    async fn tools(&self) -> Result<(Vec<Tool>, Secrets)> {
        let config = std::sync::Arc::new(crate::config::Config::load(&self.workspace.root)?);
        let workspace = Workspace { config, ..self.workspace.clone() };
        let desk = Desk::open(&workspace, &workspace.ledger.state().await?, workspace.today()).await?;
        Ok((desk.for_assistant(&self.author), Secrets::of(&workspace.config)))
    }
}

fn internal(error: Error) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("reckon", env!("CARGO_PKG_VERSION")))
            .with_instructions(&self.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |tool: Tool| {
            let hints = ToolAnnotations::new().read_only(tool.is_read_only).destructive(false).open_world(false);
            rmcp::model::Tool::new(tool.name, tool.description, tool.schema).with_annotations(hints)
        };
        let (tools, _) = self.tools().await.map_err(internal)?;
        Ok(ListToolsResult::with_all_items(tools.into_iter().map(describe).collect()))
    }

    /// An unknown tool is the protocol's error; a refusal is a result, so that the assistant can correct itself.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (tools, secrets) = self.tools().await.map_err(internal)?;
        let tool =
            Tool::find(&tools, &request.name).map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        let content = |text: &str| vec![ContentBlock::text(secrets.scrub(text))];
        Ok(match tool.call(request.arguments.unwrap_or_default().into(), Log::default()).await {
            Ok(text) => CallToolResult::success(content(&text)).into(),
            Err(error) => CallToolResult::error(content(&error.to_string())).into(),
        })
    }
}
