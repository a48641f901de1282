"""Separates a quantity from the words around it: units, scales and number words."""

from __future__ import annotations

import re

from osmosis_kit.rewards.maths.expressions import NAMES

_SYNONYMS = """
    %:percent:pct °:degree:deg rad:radian mm:millimeter:millimetre cm:centimeter:centimetre m:meter:metre
    km:kilometer:kilometre in:inch:inche ft:foot:feet yd:yard mi:mile mg:milligram g:gram kg:kilogram lb:pound
    oz:ounce ml:milliliter:millilitre l:liter:litre gal:gallon s:sec:second min:minute h:hr:hour day week month
    year:yr usd:dollar eur:euro cent:¢ mph kph hz khz kj kw ev ohm newton joule watt volt ampere kelvin mol pa kpa
"""
_UNITS = {word: group.split(":")[0] for group in _SYNONYMS.split() for word in group.split(":")}
_POWERS = {"square": "2", "sq": "2", "squared": "2", "cubic": "3", "cubed": "3"}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SCALES |= {"lakh": 10**5, "crore": 10**7, "quadrillion": 10**15}
_SCALES |= {f"{word}s": size for word, size in _SCALES.items() if size >= 10**5}  # "7 dozens" counts dozens
# Billion and its like are left out for other languages, which disagree on their size.
for _size, _words in {
    10**3: "mil mila tausend тыс тысяча тысячи тысяч",
    10**6: "millionen millón millones milhão milhões milione milioni mln млн миллион миллиона миллионов",
    10**9: "milliard milliards milliarde milliarden miliardi млрд миллиард миллиарда миллиардов",
}.items():
    _SCALES |= dict.fromkeys(_words.split(), _size)
SCALE_WORDS = "|".join(_SCALES)
_SHORT_UNITS = {"of", "erg", "atm", "dm", "nm", "kb", "mb", "gb", "tb", "kwh", "wpm", "rpm", "mpg", "ppm", "bpm"}
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_NUMBER_WORDS = {word: number for number, word in enumerate(_SMALL)} | {
    f"{word} {_SMALL[ones]}".removesuffix(" zero"): 20 + 10 * tens + ones
    for tens, word in enumerate(_TENS)
    for ones in range(10)
}
# After a number, these change or withdraw it, so they are never dropped as if they were its unit.
NOT_UNITS = re.compile(
    r"\b(?:or|not|no|nor|never|maybe|perhaps|possibly|wrong|incorrect|false|plus|minus|divided|factorial|root|than"
    rf"|half|halves|thirds?|\w+[^n]ths?|tenths?|least|most|isn|doubled|tripled|mille|{SCALE_WORDS})\b"
    r"|[不或半]|以[上下内]|可能|分之|\b(?:или|oder|не|nicht)\b|\btimes (?:pi|two|three|ten)\b"
    rf"|(?:^|\band )(?:{'|'.join([*_SMALL, *_TENS])})\b"
)
_WORD = r"(?:[A-Za-zÀ-ÖØ-öø-ÿЀ-ӿ]+(?: ?\^ ?(?:\{-?\d\}|-?\d))?|[%°¢]|[\u3400-\u9fff\uac00-\ud7af]+)"
_TAIL = re.compile(rf"(?<=[\d)}}\]!])( ?)({_WORD}(?:(?: ?[/'’.-] ?| |(?<=[%°])){_WORD})*)$|(?<=\\pi)( )({_WORD}.*)$")
_BASE = re.compile(r"(-?\d[\dA-F]*) ?(?:_ ?\{? ?(\d+) ?\}?|\(?(?:in )?base (\d+)\)?)")
_PER = re.compile(r"(?<=\d) ?/ ?(?=(?:hour|hr|minute|day|night|week|month|year|person|mile|gallon|pound|lb|kg)$)")
_CURRENCY = re.compile(r"^(?:USD|US|EUR|GBP|Rs\.?) ?(?=\d)")


def split_unit(text: str) -> tuple[str, str]:
    """`("5", "cm2")` for "5 square centimetres". A word that is no known unit is dropped, and gives ""."""
    if (number := _NUMBER_WORDS.get(text.lower().replace("-", " "))) is not None:
        return str(number), ""
    if base := _BASE.fullmatch(text):
        return base[1], f"base {base[2] or base[3]}"
    text = _PER.sub(" per ", _CURRENCY.sub("", text))
    if not (tail := _TAIL.search(text)):
        return text, ""
    value, spaced, written = text[: tail.start()], tail[1] or tail[3], tail[2] or tail[4]
    words = re.findall(r"[^\W\d_]+|[%°¢]|\d", written.lower().replace("per cent", "percent"))
    if words[0] in _SCALES:
        while words and words[0] in _SCALES:
            value = f"({value})*{_SCALES[words.pop(0)]}"
    elif not _starts_unit(words, bool(spaced), value):
        return text, ""
    return (text, "") if NOT_UNITS.search(" ".join(words)) else (value, _unit(words))


def _starts_unit(words: list[str], spaced: bool, value: str) -> bool:
    first = words[0]
    if not first.isascii() or first == "%":
        return not re.search("sin|cos|tan|cot|sec|csc", value)
    if first in NAMES or (first in _POWERS and len(words) == 1):
        return False
    if len(first) == 1:
        # 5 m is a length, but 5m and 2n + 5 m are algebra.
        sentence = len(words) > 1 and len(words[1]) > 2 and words[1] not in NAMES
        measure = first in "mgsl" and all(word in "mgslh23" or len(word) > 1 for word in words[1:])
        return spaced and (measure or sentence) and not re.search(r"(?<![a-z\\])[a-z]\b", value)
    is_word = len(first) > 3 or first in _SHORT_UNITS or bool(re.search("[aeiou]", first[1:]))
    return _singular(first) in _UNITS or (spaced and is_word)


def _singular(word: str) -> str:
    return word[:-1] if len(word) > 2 and word.endswith("s") else word


def _unit(words: list[str]) -> str:
    power = next((_POWERS.get(word, word) for word in words[:2] if word in _POWERS or word.isdigit()), "")
    named = [word for word in words if word not in _POWERS and not word.isdigit()]
    unit = _UNITS.get(_singular(named[0]), "") if named else ""
    if unit == "in" and named[0] == "in" and len(named) > 1:
        return ""  # "in total"
    return {"mph": "mi", "kph": "km"}.get(unit, unit + power) if unit else ""
