$ app-server
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{"experimentalApi":true}}}
< {"id":1,"result":{}}
> {"jsonrpc":"2.0","method":"initialized"}
> {"jsonrpc":"2.0","id":2,"method":"thread/start","params":{"sandbox":"read-only","approvalPolicy":{"granular":{"sandbox_approval":true,"rules":true,"mcp_elicitations":true,"skill_approval":true,"request_permissions":false}},"approvalsReviewer":"user","config":{"features.goals":false}}}
< {"id":2,"result":{"thread":{"id":"01a2d693-75a5-7c83-a3c6-1f721cb87d3a"}}}
> {"jsonrpc":"2.0","id":3,"method":"turn/start","params":{"input":[{"type":"text","text":"go"}],"threadId":"01a2d693-75a5-7c83-a3c6-1f721cb87d3a"}}
< {"id":3,"result":{"turn":{"id":"01a2d693-75c2-71c0-9b24-69ba165d09f7","items":[],"status":"inProgress"}}}
< {"method":"error","params":{"error":{"message":"Reconnecting... 1/5","codexErrorInfo":{"responseStreamDisconnected":{"httpStatusCode":401}},"additionalDetails":"unexpected status 401 Unauthorized: scripted 401, url: http://127.0.0.1:8080/v1/responses"},"willRetry":true,"threadId":"01a2d693-75a5-7c83-a3c6-1f721cb87d3a","turnId":"01a2d693-75c2-71c0-9b24-69ba165d09f7"}}
< {"method":"error","params":{"error":{"message":"Reconnecting... 2/5","codexErrorInfo":{"responseStreamDisconnected":{"httpStatusCode":401}},"additionalDetails":"unexpected status 401 Unauthorized: scripted 401, url: http://127.0.0.1:8080/v1/responses"},"willRetry":true,"threadId":"01a2d693-75a5-7c83-a3c6-1f721cb87d3a","turnId":"01a2d693-75c2-71c0-9b24-69ba165d09f7"}}
> {"jsonrpc":"2.0","id":4,"method":"turn/interrupt","params":{"threadId":"01a2d693-75a5-7c83-a3c6-1f721cb87d3a","turnId":"01a2d693-75c2-71c0-9b24-69ba165d09f7"}}
< {"id":4,"result":{}}
< {"method":"turn/completed","params":{"threadId":"01a2d693-75a5-7c83-a3c6-1f721cb87d3a","turn":{"id":"01a2d693-75c2-71c0-9b24-69ba165d09f7","items":[],"status":"interrupted"}}}
