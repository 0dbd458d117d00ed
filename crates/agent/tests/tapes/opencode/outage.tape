$ acp --hostname 127.0.0.1 *
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"close":{},"fork":{},"list":{},"resume":{}}},"agentInfo":{"name":"OpenCode","version":"1.19.5"}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
~ {"payload":{"type":"server.connected","properties":{}}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"ses_d296c6bb9ffeSFlui1dHLUg9Cm","configOptions":[{"id":"model","name":"Model","category":"model","type":"select","currentValue":"mock/m"}]}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"ses_d296c6bb9ffeSFlui1dHLUg9Cm","prompt":[{"type":"text","text":"go"}]}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c6bb9ffeSFlui1dHLUg9Cm","status":{"type":"busy"}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c6bb9ffeSFlui1dHLUg9Cm","status":{"type":"retry","attempt":1,"message":"scripted 503","next":0}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c6bb9ffeSFlui1dHLUg9Cm","status":{"type":"busy"}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c6bb9ffeSFlui1dHLUg9Cm","status":{"type":"retry","attempt":2,"message":"scripted 503","next":0}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c6bb9ffeSFlui1dHLUg9Cm","status":{"type":"busy"}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c6bb9ffeSFlui1dHLUg9Cm","status":{"type":"retry","attempt":3,"message":"scripted 503","next":0}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c6bb9ffeSFlui1dHLUg9Cm","status":{"type":"busy"}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c6bb9ffeSFlui1dHLUg9Cm","status":{"type":"retry","attempt":4,"message":"scripted 503","next":0}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c6bb9ffeSFlui1dHLUg9Cm","status":{"type":"busy"}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c6bb9ffeSFlui1dHLUg9Cm","status":{"type":"retry","attempt":5,"message":"scripted 503","next":0}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c6bb9ffeSFlui1dHLUg9Cm","status":{"type":"busy"}}}}
~ {"payload":{"type":"session.error","properties":{"sessionID":"ses_d296c6bb9ffeSFlui1dHLUg9Cm","error":{"name":"APIError","data":{"message":"scripted 503","statusCode":503,"isRetryable":true,"responseHeaders":{"content-length":"59","content-type":"application/json","date":"Sat, 02 Jan 2027 13:25:26 GMT","retry-after":"0","server":"BaseHTTP/0.6 Python/3.11.2"},"responseBody":"{\"error\": {\"type\": \"api_error\", \"message\": \"scripted 503\"}}","metadata":{"url":"http://127.0.0.1:8080/v1/chat/completions"}}}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296c6bb9ffeSFlui1dHLUg9Cm","status":{"type":"idle"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d296c6bb9ffeSFlui1dHLUg9Cm","update":{"sessionUpdate":"usage_update","used":0,"size":200000,"cost":{"amount":0,"currency":"USD"}}}}
< {"jsonrpc":"2.0","id":3,"error":{"code":-32603,"message":"Internal error: scripted 503","data":{"service":"session","errorName":"APIError"}}}
