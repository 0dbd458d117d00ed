$ -p --verbose --input-format stream-json --output-format stream-json --permission-prompt-tool stdio --permission-mode default --disallowedTools AskUserQuestion,EnterPlanMode,ExitPlanMode,ScheduleWakeup,CronCreate --settings {"permissions":{"ask":["Edit","Write","NotebookEdit"]}}
> {"type":"user","message":{"role":"user","content":"go"}}
< {"type":"system","subtype":"init","session_id":"4aabc3f6-9657-4c9b-97fc-1907ecf1591f"}
< {"type":"system","subtype":"api_retry","attempt":1,"max_retries":300,"retry_delay_ms":516,"error_status":503,"error":"server_error","session_id":"4aabc3f6-9657-4c9b-97fc-1907ecf1591f"}
< {"type":"system","subtype":"api_retry","attempt":2,"max_retries":300,"retry_delay_ms":1045,"error_status":503,"error":"server_error","session_id":"4aabc3f6-9657-4c9b-97fc-1907ecf1591f"}
< {"type":"system","subtype":"api_retry","attempt":3,"max_retries":300,"retry_delay_ms":2016,"error_status":503,"error":"server_error","session_id":"4aabc3f6-9657-4c9b-97fc-1907ecf1591f"}
< {"type":"system","subtype":"api_retry","attempt":4,"max_retries":300,"retry_delay_ms":4972,"error_status":503,"error":"server_error","session_id":"4aabc3f6-9657-4c9b-97fc-1907ecf1591f"}
< {"type":"system","subtype":"api_retry","attempt":5,"max_retries":300,"retry_delay_ms":8636,"error_status":503,"error":"server_error","session_id":"4aabc3f6-9657-4c9b-97fc-1907ecf1591f"}
> {"type":"control_request","request_id":"interrupt","request":{"subtype":"interrupt"}}
< {"type":"control_response","response":{"subtype":"success","request_id":"interrupt","response":{"still_queued":[]}}}
< {"type":"user","message":{"role":"user","content":[{"type":"text","text":"[Request interrupted by user]"}]},"session_id":"4aabc3f6-9657-4c9b-97fc-1907ecf1591f"}
< {"session_id":"4aabc3f6-9657-4c9b-97fc-1907ecf1591f","total_cost_usd":0,"usage":{"input_tokens":0,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"output_tokens":0},"modelUsage":{},"terminal_reason":"aborted_streaming","is_error":true,"subtype":"error_during_execution","errors":["[ede_diagnostic] result_type=user last_content_type=n/a stop_reason=null"],"type":"result","model_usage_since_last_result":{}}
