$ --permission-mode default agent --no-leader --agent-profile * stdio
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"list":{},"resume":{},"close":{}},"auth":{}}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"01a2d696-ed0f-7043-8089-3ff6ea89829f","configOptions":[{"id":"model","name":"Model","category":"model","type":"select","currentValue":"m"}]}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"01a2d696-ed0f-7043-8089-3ff6ea89829f","prompt":[{"type":"text","text":"go"}]}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"01a2d696-ed0f-7043-8089-3ff6ea89829f","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"verdict"}}}}
< {"jsonrpc":"2.0","method":"_x.ai/session_notification","params":{"sessionId":"01a2d696-ed0f-7043-8089-3ff6ea89829f","update":{"sessionUpdate":"response_completed","usage":{"input_tokens":100,"output_tokens":10,"cache_read_input_tokens":0,"cache_creation_input_tokens":0,"reasoning_tokens":0}}}}
< {"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn","_meta":{"usage":{"inputTokens":100,"outputTokens":10,"totalTokens":110,"cachedReadTokens":0,"cacheCreationTokens":0,"reasoningTokens":0,"modelCalls":1,"modelUsage":{"m":{"inputTokens":100,"outputTokens":10,"totalTokens":110,"cachedReadTokens":0,"cacheCreationTokens":0,"reasoningTokens":0,"modelCalls":1}},"numTurns":1}}}}
