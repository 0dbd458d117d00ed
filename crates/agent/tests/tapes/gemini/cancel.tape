$ --acp --approval-mode default --admin-policy *
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentInfo":{"name":"gemini-cli","title":"Gemini CLI","version":"0.72.0"},"agentCapabilities":{"loadSession":true}}}
> {"jsonrpc":"2.0","id":2,"method":"session/new","params":{"mcpServers":[]}}
< {"jsonrpc":"2.0","id":2,"result":{"sessionId":"a18a2511-53c0-4f29-ade2-236513c3bbe8"}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"a18a2511-53c0-4f29-ade2-236513c3bbe8","prompt":[{"type":"text","text":"go"}]}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"a18a2511-53c0-4f29-ade2-236513c3bbe8","update":{"sessionUpdate":"usage_update","used":110,"size":1048576}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"a18a2511-53c0-4f29-ade2-236513c3bbe8","update":{"sessionUpdate":"tool_call","toolCallId":"run_shell_command__run_shell_command_1798896302162_0","status":"pending","title":"echo hi > out.txt; sleep 100","content":[{"type":"content","content":{"type":"text","text":"[current working directory /project]"}}],"locations":[],"kind":"execute"}}}
< {"jsonrpc":"2.0","id":0,"method":"session/request_permission","params":{"sessionId":"a18a2511-53c0-4f29-ade2-236513c3bbe8","options":[{"optionId":"proceed_always","name":"Allow for this session","kind":"allow_always"},{"optionId":"proceed_once","name":"Allow","kind":"allow_once"},{"optionId":"cancel","name":"Reject","kind":"reject_once"}],"toolCall":{"toolCallId":"run_shell_command__run_shell_command_1798896302162_0","status":"pending","title":"echo hi > out.txt; sleep 100","content":[{"type":"content","content":{"type":"text","text":"[current working directory /project]"}}],"locations":[],"kind":"execute"}}}
> {"jsonrpc":"2.0","id":0,"result":{"outcome":{"outcome":"selected","optionId":"proceed_once"}}}
> {"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":"a18a2511-53c0-4f29-ade2-236513c3bbe8"}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"a18a2511-53c0-4f29-ade2-236513c3bbe8","update":{"sessionUpdate":"tool_call_update","toolCallId":"run_shell_command__run_shell_command_1798896302162_0","status":"completed","title":"echo hi > out.txt; sleep 100","content":[{"type":"content","content":{"type":"text","text":"Command cancelled by user."}}],"locations":[],"kind":"execute"}}}
< {"jsonrpc":"2.0","id":3,"result":{"stopReason":"cancelled"}}
