$ debug models
< {"models":[{"slug":"gpt-6-luna","apply_patch_tool_type":"freeform","tool_mode":"code_mode_only"}]}
! exit 0
$ -c model_catalog_json=* app-server
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{"experimentalApi":true}}}
< {"id":1,"result":{}}
> {"jsonrpc":"2.0","method":"initialized"}
> {"jsonrpc":"2.0","id":2,"method":"config/read","params":{}}
< {"id":2,"result":{"config":{"mcp_servers":{"t":{"enabled":true}}}}}
> {"jsonrpc":"2.0","id":3,"method":"thread/start","params":{"ephemeral":true,"environments":[],"sandbox":"read-only","approvalPolicy":"never","config":{"features":{"apps":false,"browser_use":false,"code_mode":false,"computer_use":false,"goals":false,"hooks":false,"image_generation":false,"memories":false,"multi_agent":false,"plugins":false,"shell_tool":false,"sleep_tool":false,"tool_suggest":false,"view_image":false},"mcp_servers":{"t":{"enabled":false}},"mcp_servers.loops":null,"web_search":"disabled","notify":[],"agents":{"enabled":false},"tools":{"experimental_request_user_input":{"enabled":false},"update_plan":{"enabled":false}}},"model":"gpt-6-luna"}}
< {"id":3,"result":{"thread":{"id":"01a2d693-e1ba-7c42-a33c-926e4b6a7f0e"}}}
> {"jsonrpc":"2.0","id":4,"method":"turn/start","params":{"input":[{"type":"text","text":"go"}],"threadId":"01a2d693-e1ba-7c42-a33c-926e4b6a7f0e"}}
< {"id":4,"result":{"turn":{"id":"01a2d693-e1ce-7331-93e5-aba4b86426dc","items":[],"status":"inProgress"}}}
< {"method":"item/started","params":{"item":{"type":"agentMessage","id":"msg_1798896309128","text":""},"threadId":"01a2d693-e1ba-7c42-a33c-926e4b6a7f0e","turnId":"01a2d693-e1ce-7331-93e5-aba4b86426dc"}}
< {"method":"item/agentMessage/delta","params":{"threadId":"01a2d693-e1ba-7c42-a33c-926e4b6a7f0e","turnId":"01a2d693-e1ce-7331-93e5-aba4b86426dc","itemId":"msg_1798896309128","delta":"verdict"}}
< {"method":"item/completed","params":{"item":{"type":"agentMessage","id":"msg_1798896309128","text":"verdict"},"threadId":"01a2d693-e1ba-7c42-a33c-926e4b6a7f0e","turnId":"01a2d693-e1ce-7331-93e5-aba4b86426dc"}}
< {"method":"thread/tokenUsage/updated","params":{"threadId":"01a2d693-e1ba-7c42-a33c-926e4b6a7f0e","turnId":"01a2d693-e1ce-7331-93e5-aba4b86426dc","tokenUsage":{"total":{"totalTokens":110,"inputTokens":100,"cachedInputTokens":0,"cacheWriteInputTokens":0,"outputTokens":10,"reasoningOutputTokens":0},"last":{"totalTokens":110,"inputTokens":100,"cachedInputTokens":0,"cacheWriteInputTokens":0,"outputTokens":10,"reasoningOutputTokens":0}}}}
< {"method":"turn/completed","params":{"threadId":"01a2d693-e1ba-7c42-a33c-926e4b6a7f0e","turn":{"id":"01a2d693-e1ce-7331-93e5-aba4b86426dc","items":[{"type":"agentMessage","id":"msg_1798896309128","text":"verdict"}],"status":"completed"}}}
