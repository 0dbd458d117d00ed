//! A toolbox as the SDK's server.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest, CustomResult,
    ErrorCode, Implementation, ListToolsResult, PaginatedRequestParams, ProtocolVersion, ServerCapabilities,
    ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;

use super::Toolbox;

pub(super) struct Handler(pub(super) Arc<dyn Toolbox>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("loops", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.0.tools().into_iter().map(|tool| {
            Tool::new(tool.name, tool.description, tool.schema.as_object().cloned().unwrap_or_default())
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name = request.name;
        let Some(result) = self.0.call(&name, request.arguments.unwrap_or_default().into()).await else {
            // The code that Agent Network's clients expect.
            return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, format!("unknown tool: {name}"), None));
        };
        let wrap = if result["ok"] == true { CallToolResult::success } else { CallToolResult::error };
        Ok(wrap(vec![ContentBlock::text(result.to_string())]).into())
    }

    /// An `initialize` that lacks its parameters ends up here. Agent Network answers those too.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        match request.method.as_str() {
            "initialize" => Ok(CustomResult::new(json!(
                self.get_info().with_protocol_version(ProtocolVersion::V_2024_11_05)
            ))),
            _ => Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None)),
        }
    }
}
