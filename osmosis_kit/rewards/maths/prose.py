"""Picks the value out of a sentence, for an answer that is not marked or not alone in its marker."""

from __future__ import annotations

import re

from osmosis_kit.rewards.maths.notation import MYRIAD
from osmosis_kit.rewards.maths.units import NOT_UNITS, SCALE_WORDS

_HAN = r"\u3400-\u9fff"
_NUMBER = (
    rf"(?:(?<![\w.^])|(?<=[{_HAN}]))(?:百分之|[-−–负]|(?:minus|negative) )?[$€£]?-?"
    r"(?:\d+ \d+/\d+|(?:\d+(?:,\d+)*(?:\.\d+)?|\.\d+)"
    r"(?:[eE][-+]?\d+|(?:(?: ?[-+*/^×:] ?| ?x ?(?=10\^))\d+(?:\.\d+)?)*))"
)
_VALUE = re.compile(
    r"\\\((?P<a>.+?)\\\)|\\\[(?P<b>.+?)\\\]|\$\$(?P<c>.+?)\$\$|\$(?P<d>(?![^$]*(?<![\\{a-z])[a-z]{2,} )[^$]+)\$(?!\d)"
    rf"|{_NUMBER}(?: ?(?:{MYRIAD}\d*)+|分之\d+|(?:[^\s,.;:)*?{_HAN}，。；：、）！？]|[.,]\d)+"
    rf"| (?i:percent|{SCALE_WORDS}|squared|pi)\b)?",
    re.DOTALL,
)
_REASON = re.compile(
    r",? \(?(?:because|since|which|as|so|when|where|after|representing|indicating|meaning)\b| \((?=[A-Za-z]{2,} )"
)
_DOUBT = re.compile(
    r"\b(?:not|never|cannot|neither|nor|or|either|maybe|perhaps|possibly|might|wrong|incorrect|between"
    r"|(?:more|less|greater|fewer|other) than|at (?:least|most)|anything but|except)\b|n['’]t\b|[<>≠?？]"
    r"|[不或吗错]|可能|也许|至[少多]|[大小多少]于|超过|以[上下内]|之间",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+|(?<=[。！？])(?=.)")
_LABELLED = re.compile(r"^A:(.*)", re.MULTILINE)
_ONLY_LISTED = re.compile(r"[\s,;/|，；、]*(?:and|[和到至]|还是)?\s*")
_TAKEN_BACK = re.compile(
    r"\b(?:or|maybe|perhaps|well as) \W?\d|\bis (?:wrong|incorrect|not (?:correct|right|the answer))"
)
_OPERATOR = re.compile(r"[\\{}^=+*/]")
# "Tom has 5 more than Ann" states a difference, and no bound.
_DIFFERENCE = re.compile(r"(?<=[a-z] )([$*]{0,3}\d[\d,.*]*(?: [a-z]+)?) (?:more|less|fewer) than(?= [A-Z][a-z]| s?he )")
_DESCRIPTION = re.compile(r"(\d (?!is |or |was |would |and )[a-z]{3,} )(?:(?!answer|wrong|correct)[a-z' ])+\.?$")


def labelled_answers(text: str) -> list[str]:
    """The `A: 18` that ends a solution in GSM8K's own samples, with any such lines just before it."""
    found = []
    for line in reversed(text[-2000:].splitlines()):
        if match := _LABELLED.match(line):
            found.append(match[1].strip())
        elif line.strip():
            break
    return found


def without_reason(text: str) -> str:
    """What precedes ", because ...", unless what follows offers another value or denies this one."""
    head, *reason = _REASON.split(text, maxsplit=1)
    return text if reason and _TAKEN_BACK.search(text, len(head)) else head


def value_in_claim(text: str) -> str | None:
    """The one value in "that she has 18 eggs, because ...", or the result of "she makes 9 * 2 = 18"."""
    head = _DIFFERENCE.sub(r"\1", without_reason(text))
    values, rest = _values(head), _VALUE.sub(" ", head).replace("**", "")
    if len(values) == 1 and not (_DOUBT.search(rest) or NOT_UNITS.search(rest.lower()) or _OPERATOR.search(rest)):
        return _text(values[0])
    worked_out = re.search("[a-z]{3} [a-z]{3}", text) and re.search(r"= ?\$?-?[\d,.]+(?: [a-z]+)?\.?$", text)
    return value_in_conclusion(text) if worked_out else None


def value_in_conclusion(text: str) -> str | None:
    """The one bold value, or else the last, of the last sentence that has any; None if it doubts, denies or lists."""
    sentences = _SENTENCE_END.split(re.sub(r"<<[^<>]*>>|(?<=\\\[)\s+|\s(?=\\\])", "", text[-1000:]))
    for sentence in (_DIFFERENCE.sub(r"\1", each) for each in reversed(sentences[-3:])):
        values = _values(sentence)
        # "12 students who did not pass" denies nothing.
        if _DOUBT.search(_VALUE.sub(" ", _DESCRIPTION.sub(r"\1", sentence))):
            return None
        if values:
            listed = len(values) > 1 and _ONLY_LISTED.fullmatch(sentence, values[-2].end(), values[-1].start())
            bold = [value for value in values if _opens_bold(sentence[: value.start()])]
            return None if listed else _text((bold if len(bold) == 1 else values)[-1])
    return None


def _opens_bold(before: str) -> bool:
    """Bold that starts a sentence is a label, such as a step's number."""
    return before.endswith(" **") and before.count("**") % 2 == 1 and any(map(str.isalpha, before))


def _values(text: str) -> list[re.Match[str]]:
    return list(_VALUE.finditer(text))


def _text(value: re.Match[str]) -> str:
    return value[value.lastgroup] if value.lastgroup else value[0].rstrip("!")
