$ app-server
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{"experimentalApi":true}}}
< {"id":1,"result":{}}
> {"jsonrpc":"2.0","method":"initialized"}
> {"jsonrpc":"2.0","id":2,"method":"thread/resume","params":{"sandbox":"read-only","approvalPolicy":{"granular":{"sandbox_approval":true,"rules":true,"mcp_elicitations":true,"skill_approval":true,"request_permissions":false}},"approvalsReviewer":"user","config":{"features.goals":false},"threadId":"unknown","excludeTurns":true}}
< {"error":{"code":-32600,"message":"no rollout found for thread id unknown"},"id":2}
