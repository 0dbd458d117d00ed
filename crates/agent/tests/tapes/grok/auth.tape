$ --permission-mode default agent --no-leader --agent-profile * stdio
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"list":{},"resume":{},"close":{}},"auth":{}}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"01a2d695-f193-7180-97c0-f15f640193ab","configOptions":[{"id":"model","name":"Model","category":"model","type":"select","currentValue":"m"}]}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"01a2d695-f193-7180-97c0-f15f640193ab","prompt":[{"type":"text","text":"go"}]}}
< {"jsonrpc":"2.0","method":"_x.ai/session_notification","params":{"sessionId":"01a2d695-f193-7180-97c0-f15f640193ab","update":{"sessionUpdate":"retry_state","type":"failed","error_type":"auth","message":"Unauthorized (401) from http://127.0.0.1:8080/v1/chat/completions: authentication_error: scripted 401\n\n  Model:     m\n  Auth:      ApiKey\n  Version:   1.0.41\n  Available: grok-4.6, grok-4.5, m"}}}
< {"jsonrpc":"2.0","id":3,"error":{"code":-32603,"message":"Internal error","data":"Unauthorized (401) from http://127.0.0.1:8080/v1/chat/completions: authentication_error: scripted 401\n\n  Model:     m\n  Auth:      ApiKey\n  Version:   1.0.41\n  Available: grok-4.6, grok-4.5, m"}}
