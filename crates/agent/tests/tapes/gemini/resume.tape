$ --acp --approval-mode default --admin-policy *
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentInfo":{"name":"gemini-cli","title":"Gemini CLI","version":"0.72.0"},"agentCapabilities":{"loadSession":true}}}
> {"jsonrpc":"2.0","id":2,"method":"session/load","params":{"mcpServers":[],"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3"}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3","update":{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"<session_context>\nThis is the Gemini CLI. We are setting up the context for our chat.\nToday's date is Saturday, January 2, 2027 (formatted according to the user's locale).\nMy operating system is: linu"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3","update":{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"go"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3","update":{"sessionUpdate":"tool_call","toolCallId":"run_shell_command__run_shell_command_1798896291027_0","status":"completed","title":"Shell","content":[],"kind":"execute"}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3","update":{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"[Function Response: run_shell_command]"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"first"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3","update":{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"go"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3","update":{"sessionUpdate":"tool_call","toolCallId":"write_file__write_file_1798896291485_0","status":"completed","title":"WriteFile","content":[{"type":"diff","path":"a.txt","oldText":"","newText":"a"}],"kind":"edit"}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3","update":{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"[Function Response: write_file]"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3","update":{"sessionUpdate":"tool_call","toolCallId":"mcp_t_ping__mcp_t_ping_1798896291833_0","status":"completed","title":"ping (t MCP Server)","content":[{"type":"content","content":{"type":"text","text":"PONG"}}],"kind":"other"}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3","update":{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"[Function Response: mcp_t_ping]"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"second"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3","update":{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"go"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"third"}}}}
< {"jsonrpc":"2.0","id":2,"result":{}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3","prompt":[{"type":"text","text":"go"}]}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"resumed"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"cf7b3117-d924-4c01-9df4-d4f56c6c41d3","update":{"sessionUpdate":"usage_update","used":110,"size":1048576}}}
< {"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn","usage":{"inputTokens":100,"outputTokens":10,"totalTokens":110}}}
