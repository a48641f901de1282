"""Finds tags, boxes and fences in a model's reply, in time linear in its length."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# How the families of models mark their thinking. Match them without regard to case.
THINKING_STARTS = r"<(?:seed:)?think(?:ing)?>|(?-i:\[THINK\])|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis"
THINKING_ENDS = (
    r"</(?:seed:)?think(?:ing)?>|(?-i:\[/THINK\])|◁/think▷|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>"
)
ARGUMENT_KEYS = ("arguments", "args", "parameters", "input", "input_parameters")  # of a tool call

_THINK = re.compile(rf"(?=[<\[◁])(?:{THINKING_STARTS}|({THINKING_ENDS}))", re.IGNORECASE)
# One such as <|end_of_box|> closes a part of the reply, and not the turn.
_END_TOKEN = re.compile(
    r"(?:<[|｜](?![^<>\s]*(?i:box|solution|answer|thought|think|code))[^<>\s]{1,48}[|｜]>"
    r"|</s>|<(?:eos|pad|end_of_turn)>|<turn\|>)\Z"
)
_BOX_TOKENS = re.compile(r"<\|begin_of_box\|>(.{0,1000}?)<\|end_of_box\|>", re.DOTALL)
_BOX = re.compile(r"\\(?:boxed|fbox|framebox)(?![a-zA-Z])\s{0,9}(?:(\{)|([^\s${}]{1,99}))")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_FENCE = re.compile(r"```([\w+-]{0,20})[ \t]{0,80}\r?$", re.MULTILINE)


class Span(NamedTuple):
    """What a marker holds, and where the marker starts and ends. One that is never closed holds the rest."""

    text: str
    start: int
    end: int
    closed: bool = True


def without_thinking(reply: str) -> str:
    """The reply without its `<think>` blocks and end-of-text tokens.

    A chat template may have opened a block, and a length limit may have cut one off.
    """
    kept: list[str] = []
    reply = without_end_tokens(reply)
    position, thinking = 0, False
    for tag in _THINK.finditer(reply) if "<" in reply or "[" in reply or "◁" in reply else ():
        if not thinking:
            if tag[1]:
                kept.clear()
            else:
                kept.append(reply[position : tag.start()])
        position, thinking = tag.end(), not tag[1]
    return "\n".join(kept if thinking else [*kept, reply[position:]]).strip()


def without_end_tokens(reply: str, others: Sequence[str] = ()) -> str:
    """Without the end of the turn and the padding. Tokens within the text stay: the model wrote them."""
    end = len(reply)
    while True:
        tail = reply[max(0, end - 128) : end]
        trimmed = tail.rstrip()
        token = next((token for token in others if token and trimmed.endswith(token)), None)
        if token is None and trimmed.endswith(">") and (match := _END_TOKEN.search(trimmed)):
            token = match[0]
        if token is None:
            return reply[:end]
        end -= len(tail) - len(trimmed) + len(token)


def written_calls(reply: str) -> list[Span]:
    """What each `<tool_call>` holds. One that the model only thought about was not made."""
    spans = tagged(without_thinking(reply), "tool_call")
    return [span._replace(text=next(iter(json_blocks(span.text)), span.text)) for span in spans]


def tagged(text: str, name: str) -> Iterator[Span]:
    """`name` is a pattern without groups."""
    opening = None
    for tag in re.finditer(f"<(/?){name}>", text, re.IGNORECASE) if "<" in text else ():
        if opening:
            yield Span(text[opening.end() : tag.start()], opening.start(), tag.end(), closed=bool(tag[1]))
        opening = None if tag[1] else tag
    if opening:
        yield Span(text[opening.end() :], opening.start(), len(text), closed=False)


def boxed(text: str) -> Iterator[Span]:
    if "<|" in text:
        yield from (Span(box[1], *box.span()) for box in _BOX_TOKENS.finditer(text))
    position = 0
    while box := _BOX.search(text, position):
        if box[2]:
            position = box.end()
            yield Span(box[2], box.start(), position)
        elif (close := closing_brace(text, box.end())) is not None:
            position = close + 1
            yield Span(text[box.end() : close], box.start(), position)
        else:
            yield Span(text[box.end() :], box.start(), len(text), closed=False)
            return


def closing_brace(text: str, start: int) -> int | None:
    """Where the brace that opened just before `start` closes."""
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return brace.start()
    return None


def json_blocks(text: str) -> list[str]:
    """What the fences hold: those marked as JSON, if there are any."""
    pieces = _FENCE.split(text) if "```" in text else []
    blocks = [block for block in zip(pieces[1::4], pieces[2::4], strict=True) if block[1].strip()]
    return [body for language, body in blocks if language.lower() == "json"] or [body for _, body in blocks]
