$ --permission-mode default agent --no-leader --agent-profile * stdio
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"list":{},"resume":{},"close":{}},"auth":{}}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"01a2d696-d69b-73a0-ad00-bd8a5c541b3b","configOptions":[{"id":"model","name":"Model","category":"model","type":"select","currentValue":"m"}]}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"01a2d696-d69b-73a0-ad00-bd8a5c541b3b","prompt":[{"type":"text","text":"go"}]}}
< {"jsonrpc":"2.0","method":"_x.ai/session_notification","params":{"sessionId":"01a2d696-d69b-73a0-ad00-bd8a5c541b3b","update":{"sessionUpdate":"retry_state","type":"failed","error_type":"context_length","message":"API error (status 400 Bad Request): invalid_request_error: This model's maximum prompt length is 131072 but the request contains 200000 tokens."}}}
< {"jsonrpc":"2.0","id":3,"error":{"code":-32603,"message":"Internal error","data":{"message":"API error (status 400 Bad Request): invalid_request_error: This model's maximum prompt length is 131072 but the request contains 200000 tokens.","http_status":400}}}
