$ -p --verbose --input-format stream-json --output-format stream-json --permission-prompt-tool stdio --permission-mode default --disallowedTools AskUserQuestion,EnterPlanMode,ExitPlanMode,ScheduleWakeup,CronCreate --settings {"permissions":{"ask":["Edit","Write","NotebookEdit"]}}
> {"type":"user","message":{"role":"user","content":"go"}}
< {"type":"system","subtype":"init","session_id":"8e984ef2-9543-4183-80e1-27c394a314a4"}
< {"type":"system","subtype":"api_retry","attempt":1,"max_retries":300,"retry_delay_ms":539,"error_status":401,"error":"authentication_failed","session_id":"8e984ef2-9543-4183-80e1-27c394a314a4"}
< {"type":"system","subtype":"api_retry","attempt":2,"max_retries":300,"retry_delay_ms":1145,"error_status":401,"error":"authentication_failed","session_id":"8e984ef2-9543-4183-80e1-27c394a314a4"}
> {"type":"control_request","request_id":"interrupt","request":{"subtype":"interrupt"}}
< {"type":"control_response","response":{"subtype":"success","request_id":"interrupt","response":{"still_queued":[]}}}
< {"type":"user","message":{"role":"user","content":[{"type":"text","text":"[Request interrupted by user]"}]},"session_id":"8e984ef2-9543-4183-80e1-27c394a314a4"}
< {"session_id":"8e984ef2-9543-4183-80e1-27c394a314a4","total_cost_usd":0,"usage":{"input_tokens":0,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"output_tokens":0},"modelUsage":{},"terminal_reason":"aborted_streaming","is_error":true,"subtype":"error_during_execution","errors":["[ede_diagnostic] result_type=user last_content_type=n/a stop_reason=null"],"type":"result","model_usage_since_last_result":{}}
