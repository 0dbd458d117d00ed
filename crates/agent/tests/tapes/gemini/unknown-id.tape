$ --acp --approval-mode default --admin-policy *
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentInfo":{"name":"gemini-cli","title":"Gemini CLI","version":"0.72.0"},"agentCapabilities":{"loadSession":true}}}
> {"jsonrpc":"2.0","id":2,"method":"session/load","params":{"mcpServers":[],"sessionId":"unknown"}}
< {"jsonrpc":"2.0","id":2,"error":{"code":-32603,"message":"Internal error","data":{"details":"Invalid session identifier \"unknown\".\n  Searched for sessions in /home/user/.gemini/tmp/project/chats.\n  Use --list-sessions to see available sessions, then use --resume {number}, --resume {uuid}, or "}}}
