$ --permission-mode default agent --no-leader --agent-profile * stdio
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"list":{},"resume":{},"close":{}},"auth":{}}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"01a2d696-a746-7270-9c08-685b7961f598","configOptions":[{"id":"model","name":"Model","category":"model","type":"select","currentValue":"m"}]}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"01a2d696-a746-7270-9c08-685b7961f598","prompt":[{"type":"text","text":"go"}]}}
< {"jsonrpc":"2.0","method":"_x.ai/session_notification","params":{"sessionId":"01a2d696-a746-7270-9c08-685b7961f598","update":{"sessionUpdate":"retry_state","type":"retrying","attempt":1,"max_retries":15,"reason":"API error (status 429 Too Many Requests): rate_limit_error: scripted 429","error_type":"rate_limited"}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"01a2d696-a746-7270-9c08-685b7961f598","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"recovered"}}}}
< {"jsonrpc":"2.0","method":"_x.ai/session_notification","params":{"sessionId":"01a2d696-a746-7270-9c08-685b7961f598","update":{"sessionUpdate":"response_completed","usage":{"input_tokens":100,"output_tokens":10,"cache_read_input_tokens":0,"cache_creation_input_tokens":0,"reasoning_tokens":0}}}}
< {"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn","_meta":{"usage":{"inputTokens":100,"outputTokens":10,"totalTokens":110,"cachedReadTokens":0,"cacheCreationTokens":0,"reasoningTokens":0,"modelCalls":1,"modelUsage":{"m":{"inputTokens":100,"outputTokens":10,"totalTokens":110,"cachedReadTokens":0,"cacheCreationTokens":0,"reasoningTokens":0,"modelCalls":1}},"numTurns":1}}}}
