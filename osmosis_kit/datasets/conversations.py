"""Finds the prompt and the answer in a list of chat messages."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from osmosis_kit.datasets.faults import BadRecord, Record, kind_of

_ROLES = {"human": "user", "ai": "assistant", "gpt": "assistant"}


def is_conversation(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(m, dict) and "role" in m for m in value)


def checked(value: Any, column: str) -> list[Record]:
    if not is_conversation(value):
        raise BadRecord(f"{column} is {kind_of(value)}; write a list of messages, each with a role and a content")
    return list(value)


def role_of(message: Record) -> str:
    role = str(message.get("role") or message.get("type")).lower()
    return _ROLES.get(role, role)


def text_of(message: Record) -> str:
    """A message's text. One that only calls tools gives its calls, in the tags that models write."""
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(str(part.get("text") or "") if isinstance(part, dict) else str(part) for part in content)
    calls = message.get("tool_calls")
    if content in (None, "") and isinstance(calls, list):
        return "\n".join(f"<tool_call>{_json(_called(call))}</tool_call>" for call in calls)
    return content if isinstance(content, str) else "" if content is None else _json(content)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _called(call: Any) -> Any:
    function = call.get("function", call) if isinstance(call, dict) else call
    if not isinstance(function, dict):
        return function
    arguments = function.get("arguments", function.get("args"))
    with suppress(TypeError, ValueError, RecursionError):  # an object already, or malformed and shown as it is
        arguments = json.loads(arguments)  # type: ignore[arg-type]
    return {"name": function.get("name"), "arguments": arguments}


def answer_index(messages: list[Record]) -> int | None:
    """The assistant's last message, unless the user has spoken since."""
    for index in reversed(range(len(messages))):
        if (role := role_of(messages[index])) in ("assistant", "user"):
            return index if role == "assistant" else None
    return None


def as_prompt(messages: list[Record]) -> Any:
    """A lone question is given as its text, and anything longer as messages."""
    lone = len(messages) == 1 and role_of(messages[0]) == "user" and isinstance(messages[0].get("content"), str)
    return messages[0]["content"] if lone else messages


def as_messages(prompt: Any) -> list[Record]:
    if is_conversation(prompt):
        return list(prompt)
    return [] if prompt is None else [{"role": "user", "content": prompt}]


def from_agent_turns(turns: list[Any]) -> list[Record]:
    """NVIDIA's and Ragas's turns as OpenAI messages."""
    if not all(isinstance(turn, dict) for turn in turns):
        raise BadRecord("user_input holds a turn that is not an object; write each with a type and a content")
    messages = []
    for turn in turns:
        message = {"role": role_of(turn), "content": turn.get("content") or ""}
        if isinstance(calls := turn.get("tool_calls"), list) and calls:
            message["tool_calls"] = [_openai_call(_called(call)) for call in calls]
        messages.append(message)
    return messages


def _openai_call(call: Any) -> Any:
    if not isinstance(call, dict):
        return call
    return {"type": "function", "function": {"name": call["name"], "arguments": _json(call["arguments"] or {})}}
