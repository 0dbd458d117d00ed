$ acp --hostname 127.0.0.1 *
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"close":{},"fork":{},"list":{},"resume":{}}},"agentInfo":{"name":"OpenCode","version":"1.19.5"}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
~ {"payload":{"type":"server.connected","properties":{}}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"ses_d296c86ceffeyWqKB3V3IA8R8X","configOptions":[{"id":"model","name":"Model","category":"model","type":"select","currentValue":"mock/m"}]}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"ses_d296c86ceffeyWqKB3V3IA8R8X","prompt":[{"type":"text","text":"go"}]}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c86ceffeyWqKB3V3IA8R8X","status":{"type":"busy"}}}}
~ {"payload":{"type":"session.error","properties":{"sessionID":"ses_d296c86ceffeyWqKB3V3IA8R8X","error":{"name":"APIError","data":{"message":"scripted 401","statusCode":401,"isRetryable":false,"responseHeaders":{"content-length":"70","content-type":"application/json","date":"Sat, 02 Jan 2027 13:25:19 GMT","server":"BaseHTTP/0.6 Python/3.11.2"},"responseBody":"{\"error\": {\"type\": \"authentication_error\", \"message\": \"scripted 401\"}}","metadata":{"url":"http://127.0.0.1:8080/v1/chat/completions"}}}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c86ceffeyWqKB3V3IA8R8X","status":{"type":"idle"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d296c86ceffeyWqKB3V3IA8R8X","update":{"sessionUpdate":"usage_update","used":0,"size":200000,"cost":{"amount":0,"currency":"USD"}}}}
< {"jsonrpc":"2.0","id":3,"error":{"code":-32603,"message":"Internal error: scripted 401","data":{"service":"session","errorName":"APIError"}}}
