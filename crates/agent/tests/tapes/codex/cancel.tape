$ app-server
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{"experimentalApi":true}}}
< {"id":1,"result":{}}
> {"jsonrpc":"2.0","method":"initialized"}
> {"jsonrpc":"2.0","id":2,"method":"thread/start","params":{"sandbox":"read-only","approvalPolicy":{"granular":{"sandbox_approval":true,"rules":true,"mcp_elicitations":true,"skill_approval":true,"request_permissions":false}},"approvalsReviewer":"user","config":{"features.goals":false}}}
< {"id":2,"result":{"thread":{"id":"01a2d693-6e76-7250-9558-aa9c3c62cd9e"}}}
> {"jsonrpc":"2.0","id":3,"method":"turn/start","params":{"input":[{"type":"text","text":"go"}],"threadId":"01a2d693-6e76-7250-9558-aa9c3c62cd9e"}}
< {"id":3,"result":{"turn":{"id":"01a2d693-6ea7-70b3-bfea-a9eea9c6f1f0","items":[],"status":"inProgress"}}}
< {"method":"item/started","params":{"item":{"type":"commandExecution","id":"call_1798896309095","command":"/usr/bin/bash -lc 'echo hi > out.txt; sleep 100'","cwd":"/project","source":"agent","status":"inProgress"},"threadId":"01a2d693-6e76-7250-9558-aa9c3c62cd9e","turnId":"01a2d693-6ea7-70b3-bfea-a9eea9c6f1f0"}}
< {"method":"item/commandExecution/requestApproval","id":0,"params":{"kind":"command","threadId":"01a2d693-6e76-7250-9558-aa9c3c62cd9e","turnId":"01a2d693-6ea7-70b3-bfea-a9eea9c6f1f0","itemId":"call_1798896309095","reason":"x","command":"/usr/bin/bash -lc 'echo hi > out.txt; sleep 100'","cwd":"/project"}}
> {"jsonrpc":"2.0","id":0,"result":{"decision":"accept"}}
> {"jsonrpc":"2.0","id":4,"method":"turn/interrupt","params":{"threadId":"01a2d693-6e76-7250-9558-aa9c3c62cd9e","turnId":"01a2d693-6ea7-70b3-bfea-a9eea9c6f1f0"}}
< {"method":"thread/tokenUsage/updated","params":{"threadId":"01a2d693-6e76-7250-9558-aa9c3c62cd9e","turnId":"01a2d693-6ea7-70b3-bfea-a9eea9c6f1f0","tokenUsage":{"total":{"totalTokens":110,"inputTokens":100,"cachedInputTokens":0,"cacheWriteInputTokens":0,"outputTokens":10,"reasoningOutputTokens":0},"last":{"totalTokens":110,"inputTokens":100,"cachedInputTokens":0,"cacheWriteInputTokens":0,"outputTokens":10,"reasoningOutputTokens":0}}}}
< {"id":4,"result":{}}
< {"method":"turn/completed","params":{"threadId":"01a2d693-6e76-7250-9558-aa9c3c62cd9e","turn":{"id":"01a2d693-6ea7-70b3-bfea-a9eea9c6f1f0","items":[],"status":"interrupted"}}}
