$ app-server
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{"experimentalApi":true}}}
< {"id":1,"result":{}}
> {"jsonrpc":"2.0","method":"initialized"}
> {"jsonrpc":"2.0","id":2,"method":"thread/start","params":{"sandbox":"read-only","approvalPolicy":{"granular":{"sandbox_approval":true,"rules":true,"mcp_elicitations":true,"skill_approval":true,"request_permissions":false}},"approvalsReviewer":"user","config":{"features.goals":false}}}
< {"id":2,"result":{"thread":{"id":"01a2d693-7b97-7ee3-86a6-770c31095efb"}}}
> {"jsonrpc":"2.0","id":3,"method":"turn/start","params":{"input":[{"type":"text","text":"go"}],"threadId":"01a2d693-7b97-7ee3-86a6-770c31095efb"}}
< {"id":3,"result":{"turn":{"id":"01a2d693-7bd3-74c3-9941-2e712554a41a","items":[],"status":"inProgress"}}}
< {"method":"account/rateLimits/updated","params":{"rateLimits":{"limitId":"codex","primary":{"usedPercent":100,"windowDurationMins":300,"resetsAt":4102444800}}}}
< {"method":"error","params":{"error":{"message":"You’ve hit your usage limit. Upgrade to Pro (https://chatgpt.com/explore/pro), visit https://chatgpt.com/settings/usage to purchase more credits or try again at 3:25 PM.","codexErrorInfo":"usageLimitExceeded"},"willRetry":false,"threadId":"01a2d693-7b97-7ee3-86a6-770c31095efb","turnId":"01a2d693-7bd3-74c3-9941-2e712554a41a"}}
< {"method":"turn/completed","params":{"threadId":"01a2d693-7b97-7ee3-86a6-770c31095efb","turn":{"id":"01a2d693-7bd3-74c3-9941-2e712554a41a","items":[],"status":"failed","error":{"message":"You’ve hit your usage limit. Upgrade to Pro (https://chatgpt.com/explore/pro), visit https://chatgpt.com/settings/usage to purchase more credits or try again at 3:25 PM.","codexErrorInfo":"usageLimitExceeded"}}}}
