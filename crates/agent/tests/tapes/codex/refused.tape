$ app-server
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{"experimentalApi":true}}}
< {"id":1,"result":{}}
> {"jsonrpc":"2.0","method":"initialized"}
> {"jsonrpc":"2.0","id":2,"method":"thread/start","params":{"sandbox":"read-only","approvalPolicy":{"granular":{"sandbox_approval":true,"rules":true,"mcp_elicitations":true,"skill_approval":true,"request_permissions":false}},"approvalsReviewer":"user","config":{"features.goals":false}}}
< {"id":2,"result":{"thread":{"id":"01a2d693-67c1-77a3-abb2-d2ae0ad32039"}}}
> {"jsonrpc":"2.0","id":3,"method":"turn/start","params":{"input":[{"type":"text","text":"go"}],"threadId":"01a2d693-67c1-77a3-abb2-d2ae0ad32039"}}
< {"id":3,"result":{"turn":{"id":"01a2d693-6819-7cc2-84ad-3fe47342a062","items":[],"status":"inProgress"}}}
< {"method":"item/started","params":{"item":{"type":"commandExecution","id":"call_1798896309093","command":"/usr/bin/bash -lc 'echo hi > out.txt'","cwd":"/project","source":"agent","status":"inProgress"},"threadId":"01a2d693-67c1-77a3-abb2-d2ae0ad32039","turnId":"01a2d693-6819-7cc2-84ad-3fe47342a062"}}
< {"method":"item/commandExecution/requestApproval","id":0,"params":{"kind":"command","threadId":"01a2d693-67c1-77a3-abb2-d2ae0ad32039","turnId":"01a2d693-6819-7cc2-84ad-3fe47342a062","itemId":"call_1798896309093","reason":"command failed; retry without sandbox?","command":"/usr/bin/bash -lc 'echo hi > out.txt'","cwd":"/project"}}
> {"jsonrpc":"2.0","id":0,"result":{"decision":"decline"}}
< {"method":"item/completed","params":{"item":{"type":"commandExecution","id":"call_1798896309093","command":"/usr/bin/bash -lc 'echo hi > out.txt'","cwd":"/project","source":"agent","status":"declined"},"threadId":"01a2d693-67c1-77a3-abb2-d2ae0ad32039","turnId":"01a2d693-6819-7cc2-84ad-3fe47342a062"}}
< {"method":"thread/tokenUsage/updated","params":{"threadId":"01a2d693-67c1-77a3-abb2-d2ae0ad32039","turnId":"01a2d693-6819-7cc2-84ad-3fe47342a062","tokenUsage":{"total":{"totalTokens":110,"inputTokens":100,"cachedInputTokens":0,"cacheWriteInputTokens":0,"outputTokens":10,"reasoningOutputTokens":0},"last":{"totalTokens":110,"inputTokens":100,"cachedInputTokens":0,"cacheWriteInputTokens":0,"outputTokens":10,"reasoningOutputTokens":0}}}}
< {"method":"item/started","params":{"item":{"type":"agentMessage","id":"msg_1798896309094","text":""},"threadId":"01a2d693-67c1-77a3-abb2-d2ae0ad32039","turnId":"01a2d693-6819-7cc2-84ad-3fe47342a062"}}
< {"method":"item/agentMessage/delta","params":{"threadId":"01a2d693-67c1-77a3-abb2-d2ae0ad32039","turnId":"01a2d693-6819-7cc2-84ad-3fe47342a062","itemId":"msg_1798896309094","delta":"refused"}}
< {"method":"item/completed","params":{"item":{"type":"agentMessage","id":"msg_1798896309094","text":"refused"},"threadId":"01a2d693-67c1-77a3-abb2-d2ae0ad32039","turnId":"01a2d693-6819-7cc2-84ad-3fe47342a062"}}
< {"method":"thread/tokenUsage/updated","params":{"threadId":"01a2d693-67c1-77a3-abb2-d2ae0ad32039","turnId":"01a2d693-6819-7cc2-84ad-3fe47342a062","tokenUsage":{"total":{"totalTokens":220,"inputTokens":200,"cachedInputTokens":0,"cacheWriteInputTokens":0,"outputTokens":20,"reasoningOutputTokens":0},"last":{"totalTokens":110,"inputTokens":100,"cachedInputTokens":0,"cacheWriteInputTokens":0,"outputTokens":10,"reasoningOutputTokens":0}}}}
< {"method":"turn/completed","params":{"threadId":"01a2d693-67c1-77a3-abb2-d2ae0ad32039","turn":{"id":"01a2d693-6819-7cc2-84ad-3fe47342a062","items":[{"type":"agentMessage","id":"msg_1798896309094","text":"refused"}],"status":"completed"}}}
