"""Picks the value out of a sentence, for an answer that is not marked or not alone in its marker."""

from __future__ import annotations

import re

from osmosis_kit.rewards.maths.units import NOT_UNITS
from osmosis_kit.rewards.verdicts import Unreadable

_NUMBER = (
    r"(?<![\w.^])(?:[-−]|(?:minus|negative) )?[$€£]?-?(?:\d+ \d+/\d+|(?:\d+(?:,\d+)*(?:\.\d+)?|\.\d+)"
    r"(?:[eE][-+]?\d+|(?: ?[-+*/^×:] ?\d+(?:\.\d+)?)*))"
)
_VALUE = re.compile(
    r"\\\((?P<a>.+?)\\\)|\\\[(?P<b>.+?)\\\]|\$\$(?P<c>.+?)\$\$|\$(?P<d>(?![^$]*(?<![\\{a-z])[a-z]{2,} )[^$]+)\$(?!\d)"
    rf"|{_NUMBER}(?:(?:[^\s,.;:)*?]|[.,]\d)+| (?:percent|dozen|hundred|thousand|[mb]illion|trillion|squared|pi)\b)?",
    re.DOTALL,
)
_REASON = re.compile(r",? \(?(?:because|since|which|as|so|when|where|after)\b| \((?=[A-Za-z]{2,} )")
_DOUBT = re.compile(
    r"\b(?:not|never|cannot|neither|nor|or|either|maybe|perhaps|possibly|might|wrong|incorrect|between"
    r"|(?:more|less|greater|fewer|other) than|at (?:least|most)|anything but|except)\b|n['’]t\b|[<>≠?]",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_LABELLED = re.compile(r"^A:(.*)", re.MULTILINE)
_ONLY_LISTED = re.compile(r"[\s,;/|]*(?:and)?\s*")
_LEADS_TO_RESULT = re.compile(r"(?:=|\b(?:is|are|be|equals?|of|gets?|gives?|makes?|has|have|costs?))[ *]*$")


def labelled_answers(text: str) -> list[str]:
    """The `A: 18` that ends a solution in GSM8K's own samples, with any such lines just before it."""
    found = []
    for line in reversed(text[-2000:].splitlines()):
        if match := _LABELLED.match(line):
            found.append(match[1].strip())
        elif line.strip():
            break
    return found


def value_in_claim(text: str) -> str:
    """The one value in "that she has 18 eggs, because ..."."""
    head = _REASON.split(text, maxsplit=1)[0]
    values = _values(head)
    rest = _VALUE.sub(" ", head).replace("**", "")
    if len(values) != 1 or _DOUBT.search(rest) or NOT_UNITS.search(rest.lower()) or re.search(r"[\\{}^=+*/]", rest):
        raise Unreadable("it holds no single value")
    return _text(values[0])


def value_in_conclusion(text: str) -> str | None:
    """The value that the last sentence with one arrives at; None if that sentence doubts, denies, asks or lists."""
    sentences = _SENTENCE_END.split(re.sub(r"<<[^<>]*>>|(?<=\\\[)\s+|\s(?=\\\])", "", text[-1000:]))
    for sentence in reversed(sentences[-3:]):
        if _DOUBT.search(_VALUE.sub(" ", sentence)):
            return None
        if values := _values(sentence):
            return _text(values[-1]) if len(values) == 1 or _is_result(sentence, *values[-2:]) else None
    return None


def _is_result(sentence: str, previous: re.Match[str], last: re.Match[str]) -> bool:
    between = sentence[previous.end() : last.start()]
    return not _ONLY_LISTED.fullmatch(between) and bool(_LEADS_TO_RESULT.search(between) or between.endswith("**"))


def _values(text: str) -> list[re.Match[str]]:
    return list(_VALUE.finditer(text))


def _text(value: re.Match[str]) -> str:
    return value[value.lastgroup] if value.lastgroup else value[0].rstrip("!")
