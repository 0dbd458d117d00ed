$ --acp --model flash --approval-mode default --extensions none --allowed-mcp-server-names none
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentInfo":{"name":"gemini-cli","title":"Gemini CLI","version":"0.72.0"},"agentCapabilities":{"loadSession":true}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"587b0212-3f07-47f6-b216-2b9b76abe417"}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"587b0212-3f07-47f6-b216-2b9b76abe417","prompt":[{"type":"text","text":"go"}]}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"587b0212-3f07-47f6-b216-2b9b76abe417","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"verdict"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"587b0212-3f07-47f6-b216-2b9b76abe417","update":{"sessionUpdate":"usage_update","used":110,"size":1048576}}}
< {"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn","usage":{"inputTokens":100,"outputTokens":10,"totalTokens":110}}}
