$ app-server
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{"experimentalApi":true}}}
< {"id":1,"result":{}}
> {"jsonrpc":"2.0","method":"initialized"}
> {"jsonrpc":"2.0","id":2,"method":"thread/start","params":{"sandbox":"read-only","approvalPolicy":{"granular":{"sandbox_approval":true,"rules":true,"mcp_elicitations":true,"skill_approval":true,"request_permissions":false}},"approvalsReviewer":"user","config":{"features.goals":false}}}
< {"id":2,"result":{"thread":{"id":"01a2d693-ce20-7440-83a9-df613c53adc8"}}}
> {"jsonrpc":"2.0","id":3,"method":"turn/start","params":{"input":[{"type":"text","text":"go"}],"threadId":"01a2d693-ce20-7440-83a9-df613c53adc8"}}
< {"id":3,"result":{"turn":{"id":"01a2d693-ce67-7ba1-b652-230e75aa35f9","items":[],"status":"inProgress"}}}
< {"method":"error","params":{"error":{"message":"Reconnecting... 1/5","codexErrorInfo":{"responseStreamDisconnected":{"httpStatusCode":429}},"additionalDetails":"exceeded retry limit, last status: 429 Too Many Requests"},"willRetry":true,"threadId":"01a2d693-ce20-7440-83a9-df613c53adc8","turnId":"01a2d693-ce67-7ba1-b652-230e75aa35f9"}}
< {"method":"item/started","params":{"item":{"type":"agentMessage","id":"msg_1798896309125","text":""},"threadId":"01a2d693-ce20-7440-83a9-df613c53adc8","turnId":"01a2d693-ce67-7ba1-b652-230e75aa35f9"}}
< {"method":"item/agentMessage/delta","params":{"threadId":"01a2d693-ce20-7440-83a9-df613c53adc8","turnId":"01a2d693-ce67-7ba1-b652-230e75aa35f9","itemId":"msg_1798896309125","delta":"recovered"}}
< {"method":"item/completed","params":{"item":{"type":"agentMessage","id":"msg_1798896309125","text":"recovered"},"threadId":"01a2d693-ce20-7440-83a9-df613c53adc8","turnId":"01a2d693-ce67-7ba1-b652-230e75aa35f9"}}
< {"method":"thread/tokenUsage/updated","params":{"threadId":"01a2d693-ce20-7440-83a9-df613c53adc8","turnId":"01a2d693-ce67-7ba1-b652-230e75aa35f9","tokenUsage":{"total":{"totalTokens":110,"inputTokens":100,"cachedInputTokens":0,"cacheWriteInputTokens":0,"outputTokens":10,"reasoningOutputTokens":0},"last":{"totalTokens":110,"inputTokens":100,"cachedInputTokens":0,"cacheWriteInputTokens":0,"outputTokens":10,"reasoningOutputTokens":0}}}}
< {"method":"turn/completed","params":{"threadId":"01a2d693-ce20-7440-83a9-df613c53adc8","turn":{"id":"01a2d693-ce67-7ba1-b652-230e75aa35f9","items":[{"type":"agentMessage","id":"msg_1798896309125","text":"recovered"}],"status":"completed"}}}
