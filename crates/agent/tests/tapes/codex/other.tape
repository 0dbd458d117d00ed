$ app-server
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{"experimentalApi":true}}}
< {"id":1,"result":{}}
> {"jsonrpc":"2.0","method":"initialized"}
> {"jsonrpc":"2.0","id":2,"method":"thread/start","params":{"sandbox":"read-only","approvalPolicy":{"granular":{"sandbox_approval":true,"rules":true,"mcp_elicitations":true,"skill_approval":true,"request_permissions":false}},"approvalsReviewer":"user","config":{"features.goals":false}}}
< {"id":2,"result":{"thread":{"id":"01a2d693-d86f-73a0-83c0-b8b9e9c71219"}}}
> {"jsonrpc":"2.0","id":3,"method":"turn/start","params":{"input":[{"type":"text","text":"go"}],"threadId":"01a2d693-d86f-73a0-83c0-b8b9e9c71219"}}
< {"id":3,"result":{"turn":{"id":"01a2d693-d8b2-7c73-8af1-b488fb3d4f82","items":[],"status":"inProgress"}}}
< {"method":"error","params":{"error":{"message":"{\"error\": {\"type\": \"invalid_request_error\", \"message\": \"scripted 400\"}}","codexErrorInfo":"other"},"willRetry":false,"threadId":"01a2d693-d86f-73a0-83c0-b8b9e9c71219","turnId":"01a2d693-d8b2-7c73-8af1-b488fb3d4f82"}}
< {"method":"turn/completed","params":{"threadId":"01a2d693-d86f-73a0-83c0-b8b9e9c71219","turn":{"id":"01a2d693-d8b2-7c73-8af1-b488fb3d4f82","items":[],"status":"failed","error":{"message":"{\"error\": {\"type\": \"invalid_request_error\", \"message\": \"scripted 400\"}}","codexErrorInfo":"other"}}}}
