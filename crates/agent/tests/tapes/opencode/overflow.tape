$ acp --hostname 127.0.0.1 *
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"close":{},"fork":{},"list":{},"resume":{}}},"agentInfo":{"name":"OpenCode","version":"1.19.5"}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
~ {"payload":{"type":"server.connected","properties":{}}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"ses_d296c3d9fffeuQxOJ52bWKON5H","configOptions":[{"id":"model","name":"Model","category":"model","type":"select","currentValue":"mock/m"}]}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"ses_d296c3d9fffeuQxOJ52bWKON5H","prompt":[{"type":"text","text":"go"}]}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c3d9fffeuQxOJ52bWKON5H","status":{"type":"busy"}}}}
~ {"payload":{"type":"session.error","properties":{"sessionID":"ses_d296c3d9fffeuQxOJ52bWKON5H","error":{"name":"ContextOverflowError","data":{"message":"Your input exceeds the context window of this model. Please adjust your input and try again.","responseBody":"{\"error\": {\"type\": \"invalid_request_error\", \"message\": \"Your input exceeds the context window of this model. Please adjust your input and try again.\", \"code\": \"context_length_exceeded\"}}"}}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c3d9fffeuQxOJ52bWKON5H","status":{"type":"busy"}}}}
~ {"payload":{"type":"session.error","properties":{"sessionID":"ses_d296c3d9fffeuQxOJ52bWKON5H","error":{"name":"ContextOverflowError","data":{"message":"Your input exceeds the context window of this model. Please adjust your input and try again.","responseBody":"{\"error\": {\"type\": \"invalid_request_error\", \"message\": \"Your input exceeds the context window of this model. Please adjust your input and try again.\", \"code\": \"context_length_exceeded\"}}"}}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c3d9fffeuQxOJ52bWKON5H","status":{"type":"idle"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d296c3d9fffeuQxOJ52bWKON5H","update":{"sessionUpdate":"usage_update","used":0,"size":200000,"cost":{"amount":0,"currency":"USD"}}}}
< {"jsonrpc":"2.0","id":3,"error":{"code":-32603,"message":"Internal error: Session too large to compact - context exceeds model limit even after stripping media","data":{"service":"session","errorName":"ContextOverflowError"}}}
