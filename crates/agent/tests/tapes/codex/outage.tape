$ app-server
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{"experimentalApi":true}}}
< {"id":1,"result":{}}
> {"jsonrpc":"2.0","method":"initialized"}
> {"jsonrpc":"2.0","id":2,"method":"thread/start","params":{"sandbox":"read-only","approvalPolicy":{"granular":{"sandbox_approval":true,"rules":true,"mcp_elicitations":true,"skill_approval":true,"request_permissions":false}},"approvalsReviewer":"user","config":{"features.goals":false}}}
< {"id":2,"result":{"thread":{"id":"01a2d693-80eb-7683-b5a5-d92bec9d8844"}}}
> {"jsonrpc":"2.0","id":3,"method":"turn/start","params":{"input":[{"type":"text","text":"go"}],"threadId":"01a2d693-80eb-7683-b5a5-d92bec9d8844"}}
< {"id":3,"result":{"turn":{"id":"01a2d693-812e-7663-b7d8-f65e16d6f4a3","items":[],"status":"inProgress"}}}
< {"method":"error","params":{"error":{"message":"Reconnecting... 1/5","codexErrorInfo":{"responseStreamDisconnected":{"httpStatusCode":503}},"additionalDetails":"unexpected status 503 Service Unavailable: scripted 503, url: http://127.0.0.1:8080/v1/responses"},"willRetry":true,"threadId":"01a2d693-80eb-7683-b5a5-d92bec9d8844","turnId":"01a2d693-812e-7663-b7d8-f65e16d6f4a3"}}
< {"method":"error","params":{"error":{"message":"Reconnecting... 2/5","codexErrorInfo":{"responseStreamDisconnected":{"httpStatusCode":503}},"additionalDetails":"unexpected status 503 Service Unavailable: scripted 503, url: http://127.0.0.1:8080/v1/responses"},"willRetry":true,"threadId":"01a2d693-80eb-7683-b5a5-d92bec9d8844","turnId":"01a2d693-812e-7663-b7d8-f65e16d6f4a3"}}
< {"method":"error","params":{"error":{"message":"Reconnecting... 3/5","codexErrorInfo":{"responseStreamDisconnected":{"httpStatusCode":503}},"additionalDetails":"unexpected status 503 Service Unavailable: scripted 503, url: http://127.0.0.1:8080/v1/responses"},"willRetry":true,"threadId":"01a2d693-80eb-7683-b5a5-d92bec9d8844","turnId":"01a2d693-812e-7663-b7d8-f65e16d6f4a3"}}
< {"method":"error","params":{"error":{"message":"Reconnecting... 4/5","codexErrorInfo":{"responseStreamDisconnected":{"httpStatusCode":503}},"additionalDetails":"unexpected status 503 Service Unavailable: scripted 503, url: http://127.0.0.1:8080/v1/responses"},"willRetry":true,"threadId":"01a2d693-80eb-7683-b5a5-d92bec9d8844","turnId":"01a2d693-812e-7663-b7d8-f65e16d6f4a3"}}
< {"method":"error","params":{"error":{"message":"Reconnecting... 5/5","codexErrorInfo":{"responseStreamDisconnected":{"httpStatusCode":503}},"additionalDetails":"unexpected status 503 Service Unavailable: scripted 503, url: http://127.0.0.1:8080/v1/responses"},"willRetry":true,"threadId":"01a2d693-80eb-7683-b5a5-d92bec9d8844","turnId":"01a2d693-812e-7663-b7d8-f65e16d6f4a3"}}
> {"jsonrpc":"2.0","id":4,"method":"turn/interrupt","params":{"threadId":"01a2d693-80eb-7683-b5a5-d92bec9d8844","turnId":"01a2d693-812e-7663-b7d8-f65e16d6f4a3"}}
< {"id":4,"result":{}}
< {"method":"turn/completed","params":{"threadId":"01a2d693-80eb-7683-b5a5-d92bec9d8844","turn":{"id":"01a2d693-812e-7663-b7d8-f65e16d6f4a3","items":[],"status":"interrupted"}}}
