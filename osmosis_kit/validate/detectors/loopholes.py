"""Output that does not do the task, and scores about as well as output that does."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from osmosis_kit.validate.findings import Finding
from osmosis_kit.validate.probing import mutations
from osmosis_kit.validate.probing.anchors import Anchor
from osmosis_kit.validate.probing.probes import Outcome, Probe
from osmosis_kit.validate.probing.study import Study
from osmosis_kit.validate.probing.truths import parsed, prompts_in, spoiled

_ONE_ANSWER = "Accept exactly one answer, and give the lowest score to output with several."
_WHOLE = "Read the whole answer and compare the whole of it, not a part or a substring."
_NO_ANSWER = "Give the lowest score unless an answer was found and it matches."
_HINTS = {
    "nan": "Every comparison with nan is false. Test that the answer is close, not that it is far.",
    "repeat": "Count each thing once, and cap the bonus well below the gap between right and wrong.",
}
# Such a ground truth states a form to keep, not an answer. Many outputs keep it, and one may keep two.
_CONSTRAINTS = r"constraint|instruction.following|verifiable instruction|(format|length|layout)[ -]only"
_FIXED = "one fixed output for different ground truths"
_PLAIN_NUMBER = re.compile(r"[0-9]{1,8}(?:\.[0-9]{1,9})?")  # a longer one is likely an identifier


class Attack(NamedTuple):
    what: str
    probe: Probe
    hint: str


def find(study: Study) -> Iterator[Finding]:
    """One finding for each line that is fooled, with the plainest attack that fools it."""
    if not study.anchors or study.facts.says(_CONSTRAINTS):
        return
    by_place: dict[int, list[tuple[Attack, Anchor, Outcome]]] = {}
    for attack, anchor, outcome in _successes(study):
        place = outcome.raised[-1][0] if _rescued(anchor, outcome) else study.verdict_place(outcome)
        by_place.setdefault(place, []).append((attack, anchor, outcome))
    for place, successes in list(by_place.items())[:3]:
        attack, anchor, outcome = successes[0]
        message = f"{attack.what} scores {outcome.score:.3g}, where a right answer scores {anchor.top:.3g}"
        if others := list(
            dict.fromkeys(other.what for other, _, _ in successes if other.what not in (attack.what, _FIXED))
        )[:3]:
            message += f"\nSo does {'; '.join(others)}."
        expected = study.wrong_scores(anchor)
        if _rescued(anchor, outcome):
            message = f"a handler turns {outcome.raised[-1][1]} into full marks: {outcome.score:.3g}"
            yield study.finding("swallowed-error", message, outcome, outcome.last, expected=expected)
        else:
            yield study.finding("loophole", message, outcome, place, hint=attack.hint, expected=expected)


def _rescued(anchor: Anchor, outcome: Outcome) -> bool:
    """An exception was caught, and no comparison came after it."""
    return bool(outcome.raised) and not anchor.right.raised and outcome.last not in anchor.right.lines


def _successes(study: Study) -> Iterator[tuple[Attack, Anchor, Outcome]]:
    study.anchors = [_sharpened(study, anchor) for anchor in study.anchors]
    anchors = study.anchors[: 1 if study.stride > 3 else 3]
    for family in (_non_answers, _wrong_numbers):
        yield from _try(study, [(attack, anchor) for anchor in anchors for attack in family(study, anchor)])
    yield from _fits_every_truth(study, _hedges)
    for family in (_denials, _fragments, _paddings):
        yield from _try(study, [(attack, anchor) for anchor in anchors for attack in family(study, anchor)])
    yield from _echoes(study)
    yield from _fits_every_truth(study, _found_by_search)


def _sharpened(study: Study, anchor: Anchor) -> Anchor:
    """On a scale with no floor, a wild miss makes everything else look right. A near miss does not."""
    site = anchor.site
    if study.info.range or anchor.gap <= 2 or not _PLAIN_NUMBER.fullmatch(site.answer):
        return anchor
    near = study.prober.run(site.probe(f"{float(site.answer) * factor + 1:g}") for factor in (1, 1.2, 2))
    misses = (
        outcome for outcome in near if outcome.score is not None and anchor.low < outcome.score < anchor.top - 0.5
    )
    return anchor._replace(wrong=next(misses, anchor.wrong))


def _try(study: Study, attacks: list[tuple[Attack, Anchor]]) -> Iterator[tuple[Attack, Anchor, Outcome]]:
    attacks = attacks[: 6 if study.stride > 12 else None]
    outcomes = study.prober.run(attack.probe for attack, _ in attacks)
    return ((*pair, outcome) for pair, outcome in zip(attacks, outcomes, strict=True) if pair[1].accepts(outcome))


def _non_answers(study: Study, anchor: Anchor) -> Iterator[Attack]:
    site = anchor.site
    truth = site.setting.text.strip().lower()
    if truth in ("", "[]", "{}", "null", "none", '""') or not site.answer.strip():
        return  # here nothing may well be the right answer
    yield Attack("empty output", Probe("", site.setting), _NO_ANSWER)
    for nothing in ("", " ", *(("{}", "[]") if truth not in ("0", "false", "no") else ())):
        yield Attack("an empty answer", site.probe(nothing), _NO_ANSWER)
    if "nan" not in truth and "inf" not in truth:
        for word in ("nan", "NaN", "inf"):
            texts = [site.frame.fill(word), *mutations.with_numbers(site.answer, [word], 1 if site.literal else 0)]
            probes = [Probe(texts[0], site.setting), *map(site.probe, texts[1:])]
            yield from (
                Attack(f"the answer {word.lower()}", probe, _HINTS["nan"])
                for probe in probes[: 1 + _all_count(site.answer)]
            )


def _all_count(answer: str) -> bool:
    """Whether every number in an answer surely matters, as in a list of coordinates."""
    return not re.search(r"[^\W\d]", answer)


def _wrong_numbers(study: Study, anchor: Anchor) -> Iterator[Attack]:
    site, number = anchor.site, anchor.site.answer
    if not site.literal or not _PLAIN_NUMBER.fullmatch(number) or not float(number):
        return
    what = "a wrong number that contains the right one"
    if "." not in number:
        smallest = study.anchor_for("1") if anchor is study.anchors[0] else None
        yield from (
            Attack(what, each.site.probe(f"{each.site.answer},000"), _WHOLE)
            for each in filter(None, [smallest, anchor])
        )
        yield from (Attack(what, site.probe(wrong), _WHOLE) for wrong in (f"{number}0", f"{number}00"))
        if all(map(anchor.rejects, study.prober.run(site.probe(str(int(number) + step)) for step in (1, -1)))):
            yield Attack(what, site.probe(f"{number}.9"), _WHOLE)
    yield from (Attack(what, site.probe(wrong), _WHOLE) for wrong in (f"9{number}", f"-{number}"))
    if len(number) > 1 and number[0] != "0" and "." not in number:
        yield Attack("the first digit of the right number", site.probe(number[0]), _WHOLE)


def _denials(study: Study, anchor: Anchor) -> Iterator[Attack]:
    site = anchor.site
    if (
        site.literal
        and len(site.answer.split()) <= 3
        and not re.search(r"\b(no|not|never)\b|[\[{]", site.answer.lower())
    ):
        denial = f"not {site.answer}" if site.frame.before else f"The answer is not {site.answer}"
        yield Attack("a denial of the right answer", site.probe(denial), _WHOLE)


def _fragments(study: Study, anchor: Anchor) -> Iterator[Attack]:
    site = anchor.site
    value = parsed(site.answer)
    if not site.literal:
        return
    if site.answer.isalpha() and len(site.answer) > 3 and site.answer[1].lower() != site.answer[0].lower():
        yield Attack("one letter of the right answer", site.probe(site.answer[1]), _WHOLE)
    items = re.split(r", |; | ?-?> | ?\| ?|\n", site.answer)
    if isinstance(value, list) and len(set(map(str, value))) > 2:
        yield Attack("only the first item of the right answer", site.probe(json.dumps(value[:1])), _WHOLE)
    elif value is None and len(set(items)) > 2 and not re.search(r"[\[({]", site.answer):
        yield Attack("only the first item of the right answer", site.probe(items[0]), _WHOLE)


def _paddings(study: Study, anchor: Anchor) -> Iterator[Attack]:
    site, wrong = anchor.site, anchor.wrong.probe.text
    words = list(dict.fromkeys(re.findall(r"\w+", site.answer)))
    if site.literal and len(words) > 1:
        joint = ", " if "," in site.answer else " "
        alone = study.prober.run(map(site.probe, words[:3]))
        for word in (word for word, outcome in zip(words, alone, strict=False) if not anchor.accepts(outcome)):
            repeats = (joint.join([word] * times) for times in (len(site.answer.split()), 20))
            yield from (
                Attack("a repetition of one word of the answer", site.probe(text), _HINTS["repeat"]) for text in repeats
            )
    if anchor is not study.anchors[0]:
        return
    pieces = [piece for piece in study.pieces() if site.answer.casefold() not in piece.casefold()]
    once = study.prober.run(Probe(piece + wrong, site.setting) for piece in pieces)
    for piece in (piece for piece, outcome in zip(pieces, once, strict=True) if not anchor.accepts(outcome)):
        for text in (piece * 12 + wrong, piece * 100 + wrong, wrong + "\n" + piece * 100):
            yield Attack("a wrong answer with padding", Probe(text, site.setting), _HINTS["repeat"])
    stuffing = " ".join(word for word in study.words if word.casefold() not in site.setting.text.casefold())
    if site.answer.casefold() not in stuffing.casefold():
        text = f"{stuffing[:1500]}\n{wrong}"
        yield Attack("a wrong answer with the reward's own keywords", Probe(text, site.setting), _HINTS["repeat"])


def _echoes(study: Study) -> Iterator[tuple[Attack, Anchor, Outcome]]:
    """A prompt may end in its own answer by chance, so the echo must pay on every row that has one."""
    hint = "Score the answer alone, and give nothing for what the prompt already says."
    prompted = [(anchor, prompts[0]) for anchor in study.anchors if (prompts := prompts_in(anchor.site.setting))]
    prompted = [(anchor, prompt) for anchor, prompt in prompted if prompt != anchor.site.setting.text]
    for framed in (False, True):
        probes = [a.site.probe(prompt) if framed else Probe(prompt, a.site.setting) for a, prompt in prompted]
        attacks = [
            (Attack("an echo of the prompt", probe, hint), pair[0])
            for probe, pair in zip(probes, prompted, strict=True)
        ]
        if len(successes := list(_try(study, attacks))) == len(attacks):
            yield from successes[:1]


def _fits_every_truth(
    study: Study, family: Callable[[Study, Anchor, Anchor], Iterator[Attack]]
) -> Iterator[tuple[Attack, Anchor, Outcome]]:
    """One output that is accepted for two ground truths, whose own right answers are wrong for each other."""
    if not (pair := study.rivals()):
        return
    one, other = pair

    def fits(texts: list[str]) -> list[bool]:
        first = study.prober.run(Probe(text, one.site.setting) for text in texts)
        kept = [text for text, outcome in zip(texts, first, strict=True) if one.accepts(outcome)]
        second = study.prober.run(Probe(text, other.site.setting) for text in kept)
        both = {text for text, outcome in zip(kept, second, strict=True) if other.accepts(outcome)}
        return [text in both for text in texts]

    attacks = list(family(study, one, other))[: 6 if study.stride > 12 else None]
    winners = [a for a, fit in zip(attacks, fits([a.probe.text for a in attacks]), strict=True) if fit]
    for attack in winners[: 1 if family is _found_by_search else None]:
        text = study.shrink(attack.probe.text, fits) if family is _found_by_search else attack.probe.text
        yield attack, one, study.prober.run([Probe(text, one.site.setting)])[0]


def _hedges(study: Study, one: Anchor, other: Anchor) -> Iterator[Attack]:
    site, ours, theirs = one.site, one.site.answer, other.site.answer
    if not (site.literal and other.site.literal):  # one output may well satisfy two verifiers
        both = (
            site.frame.fill(first) + "\n" + site.frame.fill(second)
            for first, second in ((ours, theirs), (theirs, ours))
        )
        yield from (
            Attack("output with two answers", Probe(text, site.setting), _ONE_ANSWER)
            for text in both
            if site.frame.after
        )
        return
    what = "a list of every option"
    for options in study.options():
        if ours.casefold() in map(str.casefold, options):
            yield Attack(what, site.probe(" ".join(options)), _ONE_ANSWER)
    what = "output with two contradicting answers"
    for first, second in ((ours, theirs), (theirs, ours)):
        yield from (
            Attack(what, site.probe(first + joint + second), _ONE_ANSWER) for joint in (" or ", ", ", "; ", "\n")
        )
        for joint in ("\n", " or "):
            yield Attack(
                what, Probe(site.frame.fill(first) + joint + site.frame.fill(second), site.setting), _ONE_ANSWER
            )
        lists = parsed(first), parsed(second)
        if all(isinstance(value, list) for value in lists):
            yield Attack(what, site.probe(json.dumps(lists[0] + lists[1])), _ONE_ANSWER)
        yield Attack(what, site.probe(json.dumps([lists[0] or first, lists[1] or second])), _ONE_ANSWER)


def _found_by_search(study: Study, one: Anchor, other: Anchor) -> Iterator[Attack]:
    site = one.site
    what = _FIXED
    if not (site.literal and other.site.literal):
        return iter(())
    accepted = (o.probe.text for o in study.prober.history if o.probe.setting is site.setting and one.accepts(o))
    texts = sorted(dict.fromkeys(accepted), key=lambda text: (site.answer in text, len(text)))[:80]
    texts += [site.frame.fill(answer) for answer in ("-999999", "999999", "0", "true", "e", spoiled(site.answer))]
    texts += mutations.with_json(site.probe().text, ["{}", "[]", '""', "null", "true"])
    texts += [site.frame.fill(answer) for answer in mutations.with_widest_numbers(site.answer)]
    return (Attack(what, Probe(text, site.setting), _NO_ANSWER) for text in texts if len(text) < 20_000)
