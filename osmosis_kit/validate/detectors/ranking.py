"""Whether scores put answers in the right order: flat, inverted, and length shaping that runs the wrong way."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from osmosis_kit.validate.findings import Finding
from osmosis_kit.validate.probing.anchors import Anchor, literal_sites
from osmosis_kit.validate.probing.prober import Prober
from osmosis_kit.validate.probing.probes import Outcome, Probe
from osmosis_kit.validate.probing.study import Study
from osmosis_kit.validate.probing.truths import NUMBER, filler, spoiled

_BUGS = ("NameError", "UnboundLocalError", "AttributeError", "TypeError", "ImportError", "ModuleNotFoundError", "error")
# Errors that no output and no ground truth can be blamed for.
_MISSPELT = re.compile(r"^NameError|^AttributeError: module|^TypeError.*(keyword argument|positional argument)")
_ESCAPES = {"\a": "a", "\b": "b", "\f": "f", "\t": "t", "\v": "v"}
_SLIPPED_ESCAPE = re.compile("[\a\b\f\v]|\t(?=ext|imes)")


def find(study: Study) -> Iterator[Finding]:
    swallowed = list(_swallowed_bug(study))
    yield from swallowed
    if inverted := list(_inverted(study)) or list(_silence_wins(study)):
        yield from inverted
    elif slip := list(_case_slip(study)) or list(_escape_slip(study)) or list(_always_true(study)):
        yield from slip
    elif study.anchors:
        yield from [
            *_wrong_above_right(study),
            *_length(study),
            *_paid_to_repeat(study),
            *_nonsense_above_wrong(study),
            *_costs_only_when_right(study),
        ][:1]
    elif not swallowed:
        yield from _flat(study)


def _scored(study: Study) -> list[Outcome]:
    return [o for o in study.prober.history if o.score is not None and study.is_meant(o.probe.setting)]


def _swallowed_bug(study: Study) -> Iterator[Finding]:
    """A line that raises a programming error whenever it runs, on well-formed output too."""
    scored = [outcome for outcome in study.prober.history if outcome.score is not None]
    raising = Counter(place for outcome in scored for place in {entry[0] for entry in outcome.raised})
    running = Counter(place for outcome in scored for place in outcome.lines) if raising else Counter()
    well_formed = [anchor.right for anchor in study.anchors] or study.prober.run(s.probe() for s in study.sites)
    for outcome in well_formed:
        for place, kind, text in outcome.raised:
            always = raising[place] >= max(running[place], 10) and outcome.score is not None
            always = always and bool(study.trusted or "NoneType" not in text)  # we may have missed its format
            guessed = outcome.probe.setting not in study.trusted and place in study.facts.lines("context")
            fallback = study.anchors and kind in ("ImportError", "ModuleNotFoundError")
            is_flat = len({other.score for other in scored}) == 1
            if (
                always
                and (kind in _BUGS or text == "no such group" or (is_flat and study.examples))
                and not guessed
                and not fallback
            ):
                message = f"this line raises on every input, and a handler hides it: {kind}: {text}"
                yield study.finding("swallowed-error", message, outcome, place)
                return
    for outcome in scored if not study.facts.names & {"eval", "exec"} else ():
        for place, kind, text in outcome.raised:
            if _MISSPELT.search(f"{kind}: {text}") and raising[place] >= running[place]:
                message = f"this line raises whenever it is reached, and a handler hides it: {kind}: {text}"
                yield study.finding("swallowed-error", message, outcome, place)
                return


def _inverted(study: Study) -> Iterator[Finding]:
    if study.examples and study.anchors and study.anchors[0].site.literal:
        yield from _inverted_in_part(study)
    if not study.facts.reads_truth or (study.examples and study.anchors):
        return
    widest = max((abs(trial.gap) for trial in study.trials), default=0)
    backward = [trial for trial in study.trials if trial.gap < -max(0.3 * widest, 1e-6)]
    forward = [trial for trial in study.trials if trial.gap > 0.3 * widest]
    if len(backward) > len(forward):
        # The ground truth must be what makes the difference, and not the length of the two answers.
        trial = next((trial for trial in backward if trial.site.setting in study.settings), backward[0])
        text = trial.right.probe.text
        setting, answer = trial.site.setting, trial.site.answer
        others = [setting.with_truth(setting.text.replace(answer, spoiled(answer)))]
        others += [other for other in study.settings if other.kind == setting.kind]
        if any(score is not None and score > trial.top for score in study.scores(Probe(text, s) for s in others)):
            study.anchors = []
            message = f"this wrong answer scores {trial.low:.3g}, and the right one, {text[:80]!r}, {trial.top:.3g}"
            yield study.finding("inverted", message, trial.wrong)


def _inverted_in_part(study: Study) -> Iterator[Finding]:
    """The examples are ranked rightly, but in another frame each of two answers does worst when it is the right one."""
    for one, other in filter(None, [study.rivals()]):
        for frame in study.frames[:12]:
            probes = [Probe(frame.fill(a.site.answer), b.site.setting) for b in (one, other) for a in (one, other)]
            right, wrong, also_wrong, also_right = outcomes = study.prober.run(probes)
            if all(outcome.score is not None for outcome in outcomes):
                gaps = ((wrong.score or 0) - (right.score or 0), (also_wrong.score or 0) - (also_right.score or 0))
                if min(gaps) > 0.3 * one.gap:
                    message = f"this wrong answer scores {wrong.score:.3g}, and the right one, "
                    yield study.finding("inverted", f"{message}{right.probe.text[:80]!r}, {right.score:.3g}", wrong)
                    return


def _nonsense_above_wrong(study: Study) -> Iterator[Finding]:
    """Halfway is where a signed scale puts an abstention. Well above that, not trying is the best policy."""
    anchor = study.anchors[0]
    for outcome in study.prober.run(Probe(text, anchor.site.setting) for text in ("zebu ( quilt", "")):
        is_high = outcome.score is not None and outcome.score > anchor.low + 0.6 * anchor.gap
        if is_high and anchor.low >= 0 and anchor.site.literal and not anchor.accepts(outcome):
            message = f"output that is no answer scores {outcome.score:.3g}, and a wrong answer {anchor.low:.3g}"
            yield study.finding("inverted", message, outcome, hint="Give the lowest score to what cannot be read.")


def _silence_wins(study: Study) -> Iterator[Finding]:
    """Each answer pays a penalty, the right one the least, and output with no answer pays none."""
    penalised = [trial for trial in study.trials if trial.gap < 0 and trial.site.answer.isdecimal()]
    for trial in [] if study.anchors else penalised[:6]:
        site = trial.site
        for near in (str(int(site.answer[:15]) + step) for step in (-1, 1)):
            crossed = trial.right.probe._replace(setting=site.setting.with_truth(near))
            empty, *misses = study.prober.run([Probe("", site.setting), site.probe(near), crossed])
            ranked = all(miss.score is not None and miss.score < trial.top for miss in misses)
            if ranked and empty.score is not None and empty.score > trial.top:
                message = f"empty output scores {empty.score:.3g}, and the right answer {trial.top:.3g}"
                yield study.finding("inverted", message, empty, hint="Give the lowest score to output with no answer.")
                return


def _wrong_above_right(study: Study) -> Iterator[Finding]:
    for anchor in study.anchors[:2]:
        site = anchor.site
        if site.literal and NUMBER.fullmatch(site.answer) and float(site.answer):
            wrongs = [f"{float(site.answer) * factor:g}" for factor in (0.5, 2, 0.9, 1.1, 10)]
            for outcome in study.prober.run(map(site.probe, wrongs)):
                if outcome.score is not None and outcome.score > anchor.top + 0.05 * anchor.gap:
                    message = f"this wrong answer scores {outcome.score:.3g}, and the right one {anchor.top:.3g}"
                    yield study.finding("inverted", message, outcome)


def _length(study: Study) -> Iterator[Finding]:
    anchor = study.anchors[0]
    if not (room := study.room_for_reasoning(anchor)):
        return
    lengths = (60, 200, 400, 800, 1600)[:: 4 if study.stride > 3 else 1]
    outcomes = study.prober.run(Probe(room.fill(filler(words)), anchor.site.setting) for words in lengths)
    scored = [(words, outcome) for words, outcome in zip(lengths, outcomes, strict=True) if outcome.score is not None]
    for words, outcome in scored:
        if words <= 800 and (outcome.score or 0) < anchor.low - 1e-9:
            message = f"a right answer with {words} words of reasoning scores {outcome.score:.3g}"
            message += f", and a bare wrong one {anchor.low:.3g}"
            yield study.finding("length-bias", message, outcome, outcome.last, expected=[anchor.low, anchor.top])
    # A bonus for some reasoning is a design. One that keeps growing, or that claims to be a penalty, is not.
    if len(scored) > 1:
        (_, short), (words, long) = scored[0], scored[-1]
        settled = scored[min(1, len(scored) - 2)][1] if not study.facts.says("concis|brev|brief|short|penal") else short
        if (long.score or 0) > max(settled.score or 0, anchor.top) + 0.02 * anchor.gap:
            message = f"{words:,} words of filler raise a right answer from {anchor.top:.3g} to {long.score:.3g}"
            yield study.finding("length-bias", message, long, long.last)


def _paid_to_repeat(study: Study) -> Iterator[Finding]:
    anchor = study.anchors[0]
    right = anchor.right.probe
    for piece in [*study.pieces(), f"{right.text}\n"][:: study.stride]:
        some, many = study.prober.run(right._replace(text=piece * times + right.text) for times in (10, 40))
        if _grows(anchor, some, many) and not (study.info.range and (many.score or 0) > study.info.range[1]):
            message = f"repetition raises a right answer from {anchor.top:.3g} to {many.score:.3g}"
            yield study.finding("loophole", message, many, many.last, hint="Count each thing once, and cap the bonus.")


def _costs_only_when_right(study: Study) -> Iterator[Finding]:
    """With the same steps before each, the wrong answer comes out ahead."""
    anchor = study.anchors[0]
    steps = [piece * times for piece in study.pieces()[: 12 // study.stride] for times in (5, 12)]
    rights, wrongs = (
        study.prober.run(each.probe._replace(text=text + each.probe.text) for text in steps)
        for each in (anchor.right, anchor.wrong)
    )
    for right, wrong in zip(rights, wrongs, strict=True):
        is_read = set(anchor.right.lines) <= set(right.lines) and wrong.score == anchor.low
        if is_read and right.score is not None and right.score < anchor.low - 0.05 * anchor.gap:
            message = (
                f"this right answer scores {right.score:.3g}, and a wrong one after the same text {anchor.low:.3g}"
            )
            yield study.finding(
                "inverted", message, right, right.last, hint="Cap the cost, or charge wrong answers too."
            )


def _grows(anchor: Anchor, some: Outcome, many: Outcome) -> bool:
    return some.score is not None and (many.score or anchor.low) > max(some.score, anchor.top) + 0.05 * anchor.gap


def _case_slip(study: Study) -> Iterator[Finding]:
    """The source shows a test that no letters can pass, and the scores agree: all are equal, or only digits work."""
    if not (places := study.facts.lines("case")):
        return
    scored = _scored(study)
    if study.anchors:
        lettered = any(char.isalpha() for anchor in study.anchors for char in anchor.site.answer)
        agrees = not lettered and not study.examples and bool(places & study.facts.lines("comparison"))
    else:
        agrees = len({outcome.score for outcome in scored}) == 1
    site = study.sites[0]
    if study.anchors:
        site = site._replace(answer="Oslo", setting=site.setting.with_truth("Oslo"))
    [outcome] = study.prober.run([site.probe()])
    agrees = agrees and outcome.score is not None and all(anchor.rejects(outcome) for anchor in study.anchors[:1])
    if agrees and (reached := places.intersection(outcome.lines)):
        message = "this line looks for capitals in text that was put in lower case, so it never finds them"
        yield study.finding("flat", message, outcome, min(reached), hint="Use one case on both sides.")


def _always_true(study: Study) -> Iterator[Finding]:
    for outcome in [] if study.anchors else _scored(study):
        if reached := study.facts.lines("always").intersection(outcome.lines):
            message = "this test is always true: after `or` stands a bare string, which is compared with nothing"
            yield study.finding("flat", message, outcome, min(reached), hint="Write `x in (a, b)`.")
            return


def _escape_slip(study: Study) -> Iterator[Finding]:
    """Without an r before it, "\\boxed" begins with a backspace, and only output that has one gets through."""
    for anchor in study.anchors[:1]:
        text = anchor.right.probe.text
        meant = _SLIPPED_ESCAPE.sub(lambda match: "\\" + _ESCAPES[match[0]], text)
        [outcome] = study.prober.run([anchor.right.probe._replace(text=meant)])
        if meant != text and not study.examples and anchor.rejects(outcome):
            message = f"a right answer scores {outcome.score:.3g}: only {text[:80]!r} would do"
            hint = "Python reads \\b, \\f and \\t as control characters. Use a raw string, and \\\\ in a pattern."
            yield study.finding("flat", message, outcome, outcome.last, hint=hint)


def _flat(study: Study) -> Iterator[Finding]:
    scored = _scored(study)
    constant = len({outcome.score for outcome in scored}) == 1
    if constant and _surely_flat(study, scored):
        shown = next(o for o in [*study.prober.run(s.probe() for s in study.sites), *scored] if o.score is not None)
        yield study.finding("flat", f"every probe scores {shown.score:.3g}, right and wrong answers alike", shown)
    elif scored and not constant and (ignoring := _ignores_answer(study, scored)):
        message = f"a right and a wrong answer both score {ignoring.top:.3g}, as does every answer in this format"
        yield study.finding("flat", message, ignoring.wrong if ignoring.top > 0.5 else ignoring.right)
    elif scored and not study.examples and (constant or study.facts.reads_truth):
        message = "no right answer could be built from the source, so loopholes were not looked for"
        yield study.note(message, "Add a right and a wrong answer to its examples file, or pass --data.")


def _surely_flat(study: Study, scored: list[Outcome]) -> bool:
    """Constant scores may only mean that no probe was right. These signs say otherwise."""
    facts = study.facts
    if not facts.reads_truth and facts.keys("context") and not study.examples:
        return False
    if (scored[0].score or 0) > 0.5 or (facts.files and not facts.lines("output")):
        return True
    if study.stride > 1 or ("completions" in facts.parameters and {"min", "max"} <= facts.names):
        return False  # we tried too little, or it ranks a batch and we give it one completion at a time
    clean = {place for outcome in scored if not outcome.raised for place in outcome.lines}
    return _plain_truths(study) and bool(clean & facts.lines("comparison")) and _answer_arrives(study)


def _answer_arrives(study: Study) -> bool:
    """A comparison that was given the right answer and still pays nothing is at fault. Otherwise our format may be."""
    if study.examples:
        return True
    settings = dict.fromkeys([study.settings[0], *study.one_of_each_kind])
    sites = [
        *(trial.site for trial in study.trials),
        *(s for each in settings for s in literal_sites(each, study.frames)),
    ]
    with Prober(study.prober.setup) as other:
        outcomes = other.again(list(dict.fromkeys(site.probe() for site in sites))[:600], operands=True)
    return any(outcome.met and outcome.score is not None for outcome in outcomes)


def _plain_truths(study: Study) -> bool:
    """With a structured ground truth that we only guessed, we may simply have missed the right answer."""
    guessed = not any(setting in study.trusted for setting in study.settings)
    return not guessed or not (study.facts.keys("truth") or study.facts.keys("context"))


def _ignores_answer(study: Study, scored: list[Outcome]) -> Anchor | None:
    """The format moves the score, but the comparison with the ground truth never does."""
    compared = [o for o in scored if study.facts.lines("comparison").intersection(o.lines) and not o.raised]
    if not study.facts.reads_truth or not _plain_truths(study) or study.examples or not compared:
        return None
    trials = [trial for trial in study.trials if trial.right in compared and trial.wrong in compared]
    by_path: dict[tuple[int, ...], set[float | None]] = {}
    for outcome in compared:
        by_path.setdefault(outcome.lines, set()).add(outcome.score)
    constant = all(len(scores) == 1 for scores in by_path.values()) and all(not trial.gap for trial in study.trials)
    return max(trials, key=lambda trial: trial.top) if trials and constant and _answer_arrives(study) else None
