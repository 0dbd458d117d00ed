$ --acp --approval-mode default --admin-policy *
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentInfo":{"name":"gemini-cli","title":"Gemini CLI","version":"0.72.0"},"agentCapabilities":{"loadSession":true}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"7c367c5d-b5f1-4156-945b-62de2ff001b6"}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"7c367c5d-b5f1-4156-945b-62de2ff001b6","prompt":[{"type":"text","text":"go"}]}}
< {"jsonrpc":"2.0","id":3,"error":{"code":429,"message":"You exceeded your current quota.\nSuggested retry after 3600s."}}
