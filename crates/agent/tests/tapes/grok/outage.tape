$ --permission-mode default agent --no-leader --agent-profile * stdio
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"list":{},"resume":{},"close":{}},"auth":{}}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"01a2d696-1fda-71b2-acac-ef33e71036b3","configOptions":[{"id":"model","name":"Model","category":"model","type":"select","currentValue":"m"}]}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"01a2d696-1fda-71b2-acac-ef33e71036b3","prompt":[{"type":"text","text":"go"}]}}
< {"jsonrpc":"2.0","method":"_x.ai/session_notification","params":{"sessionId":"01a2d696-1fda-71b2-acac-ef33e71036b3","update":{"sessionUpdate":"retry_state","type":"retrying","attempt":1,"max_retries":15,"reason":"API error (status 503 Service Unavailable): api_error: scripted 503","error_type":"api"}}}
< {"jsonrpc":"2.0","method":"_x.ai/session_notification","params":{"sessionId":"01a2d696-1fda-71b2-acac-ef33e71036b3","update":{"sessionUpdate":"retry_state","type":"retrying","attempt":2,"max_retries":15,"reason":"API error (status 503 Service Unavailable): api_error: scripted 503","error_type":"api"}}}
< {"jsonrpc":"2.0","method":"_x.ai/session_notification","params":{"sessionId":"01a2d696-1fda-71b2-acac-ef33e71036b3","update":{"sessionUpdate":"retry_state","type":"retrying","attempt":3,"max_retries":15,"reason":"API error (status 503 Service Unavailable): api_error: scripted 503","error_type":"api"}}}
< {"jsonrpc":"2.0","method":"_x.ai/session_notification","params":{"sessionId":"01a2d696-1fda-71b2-acac-ef33e71036b3","update":{"sessionUpdate":"retry_state","type":"retrying","attempt":4,"max_retries":15,"reason":"API error (status 503 Service Unavailable): api_error: scripted 503","error_type":"api"}}}
< {"jsonrpc":"2.0","method":"_x.ai/session_notification","params":{"sessionId":"01a2d696-1fda-71b2-acac-ef33e71036b3","update":{"sessionUpdate":"retry_state","type":"retrying","attempt":5,"max_retries":15,"reason":"API error (status 503 Service Unavailable): api_error: scripted 503","error_type":"api"}}}
> {"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":"01a2d696-1fda-71b2-acac-ef33e71036b3"}}
< {"jsonrpc":"2.0","id":3,"result":{"stopReason":"cancelled"}}
