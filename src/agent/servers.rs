//! Tools from the user's own MCP servers, by allow list.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceExt};
use serde_json::Value;

use super::{Secrets, Tool};
use crate::config::models::McpServer;
use crate::config::secret;
use crate::error::{Error, Result};
use crate::workspace::Workspace;

const TIMEOUT: Duration = Duration::from_secs(60);
/// The longest name that every protocol accepts for a tool.
const LONGEST_NAME: usize = 64;

type Connection = RunningService<RoleClient, ()>;

/// The servers stay connected for as long as any of their tools is alive.
#[derive(Default)]
pub struct Offered {
    /// Each is named `<server>__<tool>`.
    pub tools: Vec<Tool>,
    /// Servers that could not be reached, and allowed tools that they lack. The work goes on without them.
    pub problems: Vec<String>,
}

pub async fn connect(workspace: &Workspace) -> Offered {
    let mut offered = Offered::default();
    for (name, server) in &workspace.config.models.mcp {
        let problem = |text: &str| Secrets::of(&workspace.config).scrub(&format!("MCP server {name}: {text}"));
        match in_time(list(workspace, name, server)).await {
            Ok((connection, listed)) => {
                for allowed in &server.allow {
                    match listed.iter().find(|tool| tool.name == *allowed) {
                        Some(tool) => offered.tools.push(wrap(name, tool, &connection)),
                        None => offered.problems.push(problem(&format!("it has no tool called {allowed}"))),
                    }
                }
            }
            Err(error) => offered.problems.push(problem(&error.message)),
        }
    }
    offered
}

async fn list(
    workspace: &Workspace,
    name: &str,
    server: &McpServer,
) -> Result<(Arc<Connection>, Vec<rmcp::model::Tool>)> {
    let connection = match (&server.url, server.command.split_first()) {
        (Some(url), _) => {
            let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
            if let Some(variable) = &server.token_env {
                config = config.auth_header(secret(variable, &format!("models.mcp.{name}.token_env"))?);
            }
            ().serve(StreamableHttpClientTransport::from_config(config)).await?
        }
        (None, Some((program, arguments))) => {
            let names = ["PATH", "HOME"].into_iter().chain(server.pass_env.iter().map(String::as_str));
            let mut command = tokio::process::Command::new(program);
            command.args(arguments).current_dir(&workspace.root).kill_on_drop(true).env_clear();
            command.envs(names.filter_map(|name| Some((name, std::env::var_os(name)?))));
            // Its stderr would reach our log without being scrubbed.
            ().serve(TokioChildProcess::builder(command).stderr(Stdio::null()).spawn()?.0).await?
        }
        (None, None) => return Err(Error::failed("it has neither a command nor a URL")),
    };
    let tools = connection.list_all_tools().await?;
    Ok((Arc::new(connection), tools))
}

/// A server's own claim that a tool is read-only is not believed, so no call to it is ever repeated.
fn wrap(server: &str, tool: &rmcp::model::Tool, connection: &Arc<Connection>) -> Tool {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let name: String = format!("{server}__{}", tool.name).chars().map(plain).take(LONGEST_NAME).collect();
    let (own_name, connection) = (tool.name.clone(), connection.clone());
    let description = tool.description.as_deref().unwrap_or_default();
    Tool::untyped(&name, description, tool.input_schema.clone(), move |arguments: Value, _| {
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        let request = CallToolRequestParams::new(own_name.clone()).with_arguments(arguments);
        in_time(call(connection.clone(), request)).boxed()
    })
}

async fn call(connection: Arc<Connection>, request: CallToolRequestParams) -> Result<String> {
    let result = connection.call_tool(request).await?;
    let mut text = itertools::join(result.content.iter().filter_map(|part| Some(&part.as_text()?.text)), "\n");
    if let Some(structured) = result.structured_content.filter(|_| text.is_empty()) {
        text = structured.to_string();
    }
    if result.is_error == Some(true) { Err(Error::refused(text)) } else { Ok(text) }
}

async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Error::failed(format!("no answer within {} seconds", TIMEOUT.as_secs()));
    tokio::time::timeout(TIMEOUT, work).await.map_err(late)?
}
