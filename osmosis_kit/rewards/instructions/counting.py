"""Counts sentences and capital words as IFEval's tokenizers do, without their trained data."""

from __future__ import annotations

import re

_ENDING = re.compile(r"(?<![.?!])([.?!]+)(?:[\"')\]}]*\s+(?=(\S{1,20}))|(?=[\"')\]};:*@({\[]+(.?)))")
_ABBREVIATIONS = re.compile(
    r"mrs?|ms|dr|prof|st|jr|sr|vs?|inc|corp|co|ltd|gen|col|lt|sen|rep|ft|ave|jan|feb|aug|sept?|oct|nov|dec"
    r"|[ap]\.m|u\.[skn]|u\.s\.a|d\.c|n\.y|l\.a|ph\.d"
)
_ONLY_CLOSERS = re.compile(r"\s*[\"')\]}]*\Z")
_SAME_ENDING = re.compile(r"[\"')\]}*]{1,5}[.?!]")  # the stop of "(really!)."
_STARTERS = re.compile(r"(?:The|It|He|They|This|These|In|But|However|I|If|When|While|Many|Most|Some|There)\b")
_SEPARATORS = re.compile(r"[\s;@#$%&?!*()\[\]{}<>\"“”‘’«»`]+|[,:](?!\d)|--|\.{2,}")
_CLITIC = re.compile(r"(?i)(?<=[^' ])(?=(?:n't|'(?:s|m|d|ll|re|ve))\.?$)|(?<=^can)(?=not$)")


def count_sentences(text: str) -> int:
    text = text.strip()
    return bool(text) + sum(_ends_sentence(text, ending) for ending in _ENDING.finditer(text))


def _ends_sentence(text: str, ending: re.Match[str]) -> bool:
    marks, following = ending[1], ending[2] or ending[3]
    if _ONLY_CLOSERS.match(text, ending.end(1)) or _SAME_ENDING.match(text, ending.end(1)):
        return False
    if marks[-1] != "." or not following:
        return True
    word = re.split(r"[\s\"(\[{*]", text[max(ending.start() - 20, 0) : ending.start()])[-1].lower()
    if len(marks) > 1 or _ABBREVIATIONS.fullmatch(word):
        return bool(_STARTERS.match(following))
    if len(word) == 1 and word.isalpha():  # an initial
        return not following[0].isalpha() or bool(_STARTERS.match(following))
    return not (re.fullmatch(r"-?[\d,.-]+", word) and following[0].islower())


def count_capital_words(text: str) -> int:
    """A hyphenated word is one, and a contraction such as DON'T is two."""
    words = (word for word in _SEPARATORS.split(text) if not word.islower())
    return sum(piece.isupper() for word in words for piece in _CLITIC.split(word))
