$ --permission-mode default agent --no-leader --agent-profile * stdio
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"list":{},"resume":{},"close":{}},"auth":{}}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"01a2d696-06c9-7653-ad33-3266f3e2aa99","configOptions":[{"id":"model","name":"Model","category":"model","type":"select","currentValue":"m"}]}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"01a2d696-06c9-7653-ad33-3266f3e2aa99","prompt":[{"type":"text","text":"go"}]}}
< {"jsonrpc":"2.0","method":"_x.ai/session_notification","params":{"sessionId":"01a2d696-06c9-7653-ad33-3266f3e2aa99","update":{"sessionUpdate":"retry_state","type":"retrying","attempt":1,"max_retries":15,"reason":"API error (status 429 Too Many Requests): rate_limit_error: scripted 429","error_type":"rate_limited"}}}
< {"jsonrpc":"2.0","method":"_x.ai/session_notification","params":{"sessionId":"01a2d696-06c9-7653-ad33-3266f3e2aa99","update":{"sessionUpdate":"retry_state","type":"exhausted","attempts":0,"reason":"API error (status 429 Too Many Requests): rate_limit_error: scripted 429","is_rate_limited":true}}}
< {"jsonrpc":"2.0","id":3,"error":{"code":-32003,"message":"Rate limited","data":"API error (status 429 Too Many Requests): rate_limit_error: scripted 429"}}
