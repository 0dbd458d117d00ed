$ --acp --approval-mode default --admin-policy *
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentInfo":{"name":"gemini-cli","title":"Gemini CLI","version":"0.72.0"},"agentCapabilities":{"loadSession":true}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"083b6b7b-10fb-4df6-8e4b-41afb1172a54"}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"083b6b7b-10fb-4df6-8e4b-41afb1172a54","prompt":[{"type":"text","text":"go"}]}}
< {"jsonrpc":"2.0","id":3,"error":{"code":400,"message":"{\"error\":{\"code\":400,\"status\":\"INVALID_ARGUMENT\",\"message\":\"The input token count (2000000) exceeds the maximum number of tokens allowed (1048576).\"}}"}}
