$ acp --hostname 127.0.0.1 *
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"close":{},"fork":{},"list":{},"resume":{}}},"agentInfo":{"name":"OpenCode","version":"1.19.5"}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
~ {"payload":{"type":"server.connected","properties":{}}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"ses_d296c793cffe8Z6q9HOT6dPAbs","configOptions":[{"id":"model","name":"Model","category":"model","type":"select","currentValue":"mock/m"}]}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"ses_d296c793cffe8Z6q9HOT6dPAbs","prompt":[{"type":"text","text":"go"}]}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c793cffe8Z6q9HOT6dPAbs","status":{"type":"busy"}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c793cffe8Z6q9HOT6dPAbs","status":{"type":"retry","attempt":1,"message":"scripted 429","next":4102444800000}}}}
> {"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":"ses_d296c793cffe8Z6q9HOT6dPAbs"}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c793cffe8Z6q9HOT6dPAbs","status":{"type":"idle"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d296c793cffe8Z6q9HOT6dPAbs","update":{"sessionUpdate":"usage_update","used":0,"size":200000,"cost":{"amount":0,"currency":"USD"}}}}
< {"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn","usage":{"inputTokens":0,"outputTokens":0,"totalTokens":0}}}
