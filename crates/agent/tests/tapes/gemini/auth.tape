$ --acp --approval-mode default --admin-policy *
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentInfo":{"name":"gemini-cli","title":"Gemini CLI","version":"0.72.0"},"agentCapabilities":{"loadSession":true}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"ef4ab55e-7261-4e59-a3eb-f6da49edcc95"}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"ef4ab55e-7261-4e59-a3eb-f6da49edcc95","prompt":[{"type":"text","text":"go"}]}}
< {"jsonrpc":"2.0","id":3,"error":{"code":401,"message":"{\"error\":{\"code\":401,\"status\":\"UNAUTHENTICATED\",\"message\":\"scripted 401\"}}"}}
