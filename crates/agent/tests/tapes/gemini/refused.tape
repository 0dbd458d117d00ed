$ --acp --approval-mode default --admin-policy *
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentInfo":{"name":"gemini-cli","title":"Gemini CLI","version":"0.72.0"},"agentCapabilities":{"loadSession":true}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"9c5decc2-99d9-4e76-8216-9616d8fac04d"}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"9c5decc2-99d9-4e76-8216-9616d8fac04d","prompt":[{"type":"text","text":"go"}]}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"9c5decc2-99d9-4e76-8216-9616d8fac04d","update":{"sessionUpdate":"usage_update","used":110,"size":1048576}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"9c5decc2-99d9-4e76-8216-9616d8fac04d","update":{"sessionUpdate":"tool_call","toolCallId":"run_shell_command__run_shell_command_1798896298756_0","status":"pending","title":"echo hi > out.txt","content":[{"type":"content","content":{"type":"text","text":"[current working directory /project]"}}],"locations":[],"kind":"execute"}}}
< {"jsonrpc":"2.0","id":0,"method":"session/request_permission","params":{"sessionId":"9c5decc2-99d9-4e76-8216-9616d8fac04d","options":[{"optionId":"proceed_always","name":"Allow for this session","kind":"allow_always"},{"optionId":"proceed_once","name":"Allow","kind":"allow_once"},{"optionId":"cancel","name":"Reject","kind":"reject_once"}],"toolCall":{"toolCallId":"run_shell_command__run_shell_command_1798896298756_0","status":"pending","title":"echo hi > out.txt","content":[{"type":"content","content":{"type":"text","text":"[current working directory /project]"}}],"locations":[],"kind":"execute"}}}
> {"jsonrpc":"2.0","id":0,"result":{"outcome":{"outcome":"selected","optionId":"cancel"}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"9c5decc2-99d9-4e76-8216-9616d8fac04d","update":{"sessionUpdate":"tool_call_update","toolCallId":"run_shell_command__run_shell_command_1798896298756_0","status":"failed","content":[{"type":"content","content":{"type":"text","text":"Tool \"run_shell_command\" was canceled by the user."}}],"kind":"execute"}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"9c5decc2-99d9-4e76-8216-9616d8fac04d","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"refused"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"9c5decc2-99d9-4e76-8216-9616d8fac04d","update":{"sessionUpdate":"usage_update","used":110,"size":1048576}}}
< {"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn","usage":{"inputTokens":200,"outputTokens":20,"totalTokens":220}}}
