"""Finds tags, boxes and fences in a reply, in time linear in its length."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_THINK = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)
_END_OF_TEXT = re.compile(r"(?:<[|｜][\w▁]+[|｜]>|</s>|<eos>|<end_of_turn>)+$")
_BOX = re.compile(r"\\(?:boxed|fbox|framebox)(?![a-zA-Z])\s{0,9}(?:(\{)|([^\s${}]{1,99}))")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_FENCE = re.compile(r"^[ \t]*```[\w+-]*[ \t]*\r?$", re.MULTILINE)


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
    if reply.endswith(">") and (end := _END_OF_TEXT.search(reply[-200:])):
        reply = reply[: -len(end[0])]
    position, thinking = 0, False
    for tag in _THINK.finditer(reply) if "<" in reply else ():
        if not thinking:
            if tag[1]:
                kept.clear()
            else:
                kept.append(reply[position : tag.start()])
        position, thinking = tag.end(), not tag[1]
    return "\n".join(kept if thinking else [*kept, reply[position:]]).strip()


def tagged(text: str, name: str) -> Iterator[Span]:
    opening = None
    for tag in re.finditer(f"<(/?){name}>", text, re.IGNORECASE) if "<" in text else ():
        if opening:
            yield Span(text[opening.end() : tag.start()], opening.start(), tag.end(), closed=bool(tag[1]))
        opening = None if tag[1] else tag
    if opening:
        yield Span(text[opening.end() :], opening.start(), len(text), closed=False)


def boxed(text: str) -> Iterator[Span]:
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


def fenced(text: str) -> list[str]:
    return _FENCE.split(text)[1::2] if "```" in text else []
