$ --acp --approval-mode default --admin-policy *
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentInfo":{"name":"gemini-cli","title":"Gemini CLI","version":"0.72.0"},"agentCapabilities":{"loadSession":true}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"83bf2375-f39a-44fe-ac0e-b1be992dd241"}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"83bf2375-f39a-44fe-ac0e-b1be992dd241","prompt":[{"type":"text","text":"go"}]}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"83bf2375-f39a-44fe-ac0e-b1be992dd241","update":{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"[Retry 1/10] {\"error\":{\"code\":503,\"status\":\"INTERNAL\",\"message\":\"scripted 503\"}}. Retrying in 6s..."}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"83bf2375-f39a-44fe-ac0e-b1be992dd241","update":{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"[Retry 2/10] {\"error\":{\"code\":503,\"status\":\"INTERNAL\",\"message\":\"scripted 503\"}}. Retrying in 8s..."}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"83bf2375-f39a-44fe-ac0e-b1be992dd241","update":{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"[Retry 3/10] {\"error\":{\"code\":503,\"status\":\"INTERNAL\",\"message\":\"scripted 503\"}}. Retrying in 25s..."}}}}
> {"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":"83bf2375-f39a-44fe-ac0e-b1be992dd241"}}
< {"jsonrpc":"2.0","id":3,"result":{"stopReason":"cancelled"}}
