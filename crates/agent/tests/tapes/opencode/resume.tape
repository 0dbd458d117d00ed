$ acp --hostname 127.0.0.1 *
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
< {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"close":{},"fork":{},"list":{},"resume":{}}},"agentInfo":{"name":"OpenCode","version":"1.19.5"}}}
> {"jsonrpc":"2.0","id":2,"method":"session/resume","params":{"sessionId":"ses_d296ced71ffeCw6FAiK6ZcDJ4h"}}
~ {"payload":{"type":"server.connected","properties":{}}}
< {"jsonrpc":"2.0","id":2,"result":{"configOptions":[{"id":"model","name":"Model","category":"model","type":"select","currentValue":"mock/m"}]}}
> {"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"ses_d296ced71ffeCw6FAiK6ZcDJ4h","prompt":[{"type":"text","text":"go"}]}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296ced71ffeCw6FAiK6ZcDJ4h","status":{"type":"busy"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d296ced71ffeCw6FAiK6ZcDJ4h","update":{"sessionUpdate":"agent_message_chunk","messageId":"msg_2d6932ada0011eOAC2aB2gfNHi","content":{"type":"text","text":"resumed"}}}}
~ {"payload":{"type":"message.part.updated","properties":{"sessionID":"ses_d296ced71ffeCw6FAiK6ZcDJ4h","part":{"reason":"stop","sessionID":"ses_d296ced71ffeCw6FAiK6ZcDJ4h","type":"step-finish","tokens":{"total":110,"input":100,"output":10,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.00015}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296ced71ffeCw6FAiK6ZcDJ4h","status":{"type":"busy"}}}}
~ {"payload":{"type":"session.status","properties":{"sessionID":"ses_d296ced71ffeCw6FAiK6ZcDJ4h","status":{"type":"idle"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d296ced71ffeCw6FAiK6ZcDJ4h","update":{"sessionUpdate":"usage_update","used":100,"size":200000,"cost":{"amount":0.00105,"currency":"USD"}}}}
< {"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn","usage":{"inputTokens":100,"outputTokens":10,"totalTokens":110}}}
