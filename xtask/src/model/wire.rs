//! An answer in the words of each model API.

use serde_json::{Value, json};

use super::Tokens;
use super::script::Call;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Api {
    Messages,
    Responses,
    Chat,
    Gemini,
}

/// What the model says: a tool call if there is one, and otherwise the text.
pub(super) struct Reply<'a> {
    pub serial: usize,
    pub model: &'a str,
    pub text: &'a str,
    pub call: Option<&'a Call>,
    pub tokens: Tokens,
}

/// A reply as one body, and as the events of a stream.
type Forms = (Value, Vec<Value>);

impl Api {
    pub(super) fn at(path: &str) -> Option<Api> {
        let routes = [
            ("/messages", Api::Messages),
            ("/responses", Api::Responses),
            ("/chat/completions", Api::Chat),
            (":generateContent", Api::Gemini),
            (":streamGenerateContent", Api::Gemini),
        ];
        routes.into_iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, api)| api)
    }

    pub(super) fn whole(self, reply: &Reply) -> String {
        self.forms(reply).0.to_string()
    }

    pub(super) fn stream(self, reply: &Reply) -> String {
        let frame = |event: &Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        let frames: String = self.forms(reply).1.iter().map(frame).collect();
        frames + if self == Api::Chat { "data: [DONE]\n\n" } else { "" }
    }

    pub(super) fn error(self, status: u16) -> String {
        let (kind, google_kind) = match status {
            401 => ("authentication_error", "UNAUTHENTICATED"),
            429 => ("rate_limit_error", "RESOURCE_EXHAUSTED"),
            _ => ("api_error", "INTERNAL"),
        };
        let message = format!("scripted {status}");
        let retry = json!({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1s"});
        let details = Vec::from_iter((status == 429).then_some(retry));
        match self {
            Api::Gemini => {
                json!({"error": {"code": status, "status": google_kind, "message": message, "details": details}})
            }
            Api::Messages => json!({"type": "error", "error": {"type": kind, "message": message}}),
            Api::Responses | Api::Chat => json!({"error": {"type": kind, "message": message}}),
        }
        .to_string()
    }

    fn forms(self, reply: &Reply) -> Forms {
        match self {
            Api::Messages => messages(reply),
            Api::Responses => responses(reply),
            Api::Chat => chat(reply),
            Api::Gemini => gemini(reply),
        }
    }
}

/// A copy of `object` with these fields set.
fn with(object: &Value, fields: Value) -> Value {
    let all = [object, &fields].into_iter().filter_map(Value::as_object).flatten();
    all.map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn messages(&Reply { serial, model, text, call, tokens }: &Reply) -> Forms {
    let (block, blank, delta) = match call {
        Some(call) => (
            json!({"type": "tool_use", "id": format!("toolu_{serial}"), "name": call.tool, "input": call.input}),
            json!({"input": {}}),
            json!({"type": "input_json_delta", "partial_json": call.input.to_string()}),
        ),
        None => (
            json!({"type": "text", "text": text}),
            json!({"text": ""}),
            json!({"type": "text_delta", "text": text}),
        ),
    };
    let stop =
        json!({"stop_reason": if call.is_some() { "tool_use" } else { "end_turn" }, "stop_sequence": null});
    let usage = json!({"input_tokens": tokens.input, "output_tokens": tokens.output});
    let opening = json!({
        "id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": model,
        "content": [], "stop_reason": null, "usage": with(&usage, json!({"output_tokens": 1})),
    });
    let events = vec![
        json!({"type": "message_start", "message": opening}),
        json!({"type": "content_block_start", "index": 0, "content_block": with(&block, blank)}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": stop, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    (with(&with(&opening, stop), json!({"content": [block], "usage": usage})), events)
}

fn responses(&Reply { serial, model, text, call, tokens }: &Reply) -> Forms {
    let id = format!("item_{serial}");
    let (opening, content) = match call {
        Some(call) => {
            let (kind, field, input) = match call.input.as_str() {
                Some(input) => ("custom_tool_call", "input", input.to_owned()),
                None => ("function_call", "arguments", call.input.to_string()),
            };
            let item = json!({
                "type": kind, "id": id, "call_id": format!("call_{serial}"),
                "name": call.tool, "namespace": call.namespace, field: "",
            });
            (item, json!({field: input, "status": "completed"}))
        }
        None => (
            json!({"type": "message", "id": id, "role": "assistant", "content": []}),
            json!({"content": [{"type": "output_text", "text": text, "annotations": []}], "status": "completed"}),
        ),
    };
    let item = with(&opening, content);
    let head = json!({"id": format!("resp_{serial}"), "object": "response", "created_at": 0, "model": model});
    let usage =
        json!({"input_tokens": tokens.input, "output_tokens": tokens.output, "total_tokens": tokens.total()});
    let whole = with(&head, json!({"status": "completed", "output": [item], "usage": usage}));
    let mut events = vec![
        json!({"type": "response.created", "response": head}),
        json!({"type": "response.output_item.added", "output_index": 0, "item": opening}),
    ];
    events.extend(call.is_none().then(|| {
        json!({"type": "response.output_text.delta", "item_id": id, "output_index": 0, "content_index": 0, "delta": text})
    }));
    events.push(json!({"type": "response.output_item.done", "output_index": 0, "item": item}));
    events.push(json!({"type": "response.completed", "response": whole}));
    (whole, events)
}

fn chat(&Reply { serial, model, text, call, tokens }: &Reply) -> Forms {
    let (message, finish) = match call {
        Some(call) => {
            let function = json!({"name": call.tool, "arguments": call.input.to_string()});
            let call =
                json!({"index": 0, "id": format!("call_{serial}"), "type": "function", "function": function});
            (json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls")
        }
        None => (json!({"role": "assistant", "content": text}), "stop"),
    };
    let usage = json!({"prompt_tokens": tokens.input, "completion_tokens": tokens.output, "total_tokens": tokens.total()});
    let head = json!({"id": format!("chat_{serial}"), "object": "chat.completion.chunk", "created": 0, "model": model});
    let events = vec![
        with(&head, json!({"choices": [{"index": 0, "delta": message, "finish_reason": null}]})),
        with(&head, json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage})),
    ];
    let choice = json!({"index": 0, "message": message, "finish_reason": finish});
    (with(&head, json!({"object": "chat.completion", "choices": [choice], "usage": usage})), events)
}

fn gemini(&Reply { serial, text, call, tokens, .. }: &Reply) -> Forms {
    let part = call.map_or(
        json!({"text": text}),
        |call| json!({"functionCall": {"name": call.tool, "args": call.input}}),
    );
    let whole = json!({
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": tokens.input, "candidatesTokenCount": tokens.output, "totalTokenCount": tokens.total(),
        },
        "responseId": serial.to_string(),
    });
    (whole.clone(), vec![whole])
}
