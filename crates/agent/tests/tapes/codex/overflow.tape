$ app-server
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{"experimentalApi":true}}}
< {"id":1,"result":{}}
> {"jsonrpc":"2.0","method":"initialized"}
> {"jsonrpc":"2.0","id":2,"method":"thread/start","params":{"sandbox":"read-only","approvalPolicy":{"granular":{"sandbox_approval":true,"rules":true,"mcp_elicitations":true,"skill_approval":true,"request_permissions":false}},"approvalsReviewer":"user","config":{"features.goals":false}}}
< {"id":2,"result":{"thread":{"id":"01a2d693-dcc7-7e91-bebb-3deb923e83aa"}}}
> {"jsonrpc":"2.0","id":3,"method":"turn/start","params":{"input":[{"type":"text","text":"go"}],"threadId":"01a2d693-dcc7-7e91-bebb-3deb923e83aa"}}
< {"id":3,"result":{"turn":{"id":"01a2d693-dd1d-7622-a8d3-732f6cfcdbd7","items":[],"status":"inProgress"}}}
< {"method":"thread/tokenUsage/updated","params":{"threadId":"01a2d693-dcc7-7e91-bebb-3deb923e83aa","turnId":"01a2d693-dd1d-7622-a8d3-732f6cfcdbd7","tokenUsage":{"total":{"totalTokens":258400,"inputTokens":0,"cachedInputTokens":0,"cacheWriteInputTokens":0,"outputTokens":0,"reasoningOutputTokens":0},"last":{"totalTokens":258400,"inputTokens":0,"cachedInputTokens":0,"cacheWriteInputTokens":0,"outputTokens":0,"reasoningOutputTokens":0}}}}
< {"method":"error","params":{"error":{"message":"Codex ran out of room in the model's context window. Start a new thread or clear earlier history before retrying.","codexErrorInfo":"contextWindowExceeded"},"willRetry":false,"threadId":"01a2d693-dcc7-7e91-bebb-3deb923e83aa","turnId":"01a2d693-dd1d-7622-a8d3-732f6cfcdbd7"}}
< {"method":"turn/completed","params":{"threadId":"01a2d693-dcc7-7e91-bebb-3deb923e83aa","turn":{"id":"01a2d693-dd1d-7622-a8d3-732f6cfcdbd7","items":[],"status":"failed","error":{"message":"Codex ran out of room in the model's context window. Start a new thread or clear earlier history before retrying.","codexErrorInfo":"contextWindowExceeded"}}}}
