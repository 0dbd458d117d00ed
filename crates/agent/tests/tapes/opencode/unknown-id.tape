$ acp --hostname 127.0.0.1 *
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"close":{},"fork":{},"list":{},"resume":{}}},"agentInfo":{"name":"OpenCode","version":"1.19.5"}}}
> {"jsonrpc":"2.0","id":2,"method":"session/resume","params":{"sessionId":"unknown"}}
~ {"payload":{"type":"server.connected","properties":{}}}
< {"jsonrpc":"2.0","id":2,"error":{"code":-32603,"message":"Internal error: OpenCode service failure","data":{"service":"session"}}}
