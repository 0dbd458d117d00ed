$ --acp --approval-mode default --admin-policy *
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentInfo":{"name":"gemini-cli","title":"Gemini CLI","version":"0.72.0"},"agentCapabilities":{"loadSession":true}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"487828f2-ebf8-4169-926c-d37465845eaa"}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"487828f2-ebf8-4169-926c-d37465845eaa","prompt":[{"type":"text","text":"go"}]}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"487828f2-ebf8-4169-926c-d37465845eaa","update":{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"[Retry 1/10] {\"error\":{\"code\":503,\"status\":\"INTERNAL\",\"message\":\"scripted 503\"}}. Retrying in 5s..."}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"487828f2-ebf8-4169-926c-d37465845eaa","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"recovered"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"487828f2-ebf8-4169-926c-d37465845eaa","update":{"sessionUpdate":"usage_update","used":110,"size":1048576}}}
< {"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn","usage":{"inputTokens":100,"outputTokens":10,"totalTokens":110}}}
