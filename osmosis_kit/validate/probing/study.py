"""All that is known about one reward: its format, the ground truths that it is meant for, and right answers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import Any

from osmosis_kit.validate.findings import Finding
from osmosis_kit.validate.probing import anchors as anchoring
from osmosis_kit.validate.probing import mutations, shrinking
from osmosis_kit.validate.probing.anchors import NEUTRAL, Anchor, Site
from osmosis_kit.validate.probing.frames import Frame, source_frames, tag_names, words_of
from osmosis_kit.validate.probing.patterns import PROSE, Pattern
from osmosis_kit.validate.probing.prober import Prober
from osmosis_kit.validate.probing.probes import Outcome, Probe, Setting
from osmosis_kit.validate.probing.truths import guessed_contexts, guessed_settings, parsed, spoiled

_ABOUT_A_KEY = re.compile(r"api[ _-]?key|_KEY\b|_TOKEN\b|credential", re.IGNORECASE)
_SLOW_CALL = 0.02  # seconds, for the quickest of several calls, which a busy machine hardly changes


class Study:
    """`anchors` are for different ground truths of one kind, and `sites` are where hostile text goes."""

    def __init__(self, prober: Prober, examples: Sequence[Setting], data: Sequence[Setting]) -> None:
        self.prober, self.facts, self.info = prober, prober.facts, prober.info
        self.examples = list(examples)
        self.patterns = [Pattern(source, flags) for source, flags in self.facts.patterns[:24]]
        self.frames = source_frames(self.facts, self.patterns)
        self.trusted: set[Setting] = set(examples)  # a failure with these ground truths is the reward's fault
        self.settings: list[Setting] = list(examples)
        self.anchors: list[Anchor] = []
        self.trials: list[Anchor] = []  # each pair of a right and a wrong answer that was tried
        self.other_sites: list[Site] = []
        self.takes_words = False  # a guessed ground truth worked, but words would work too
        self.one_of_each_kind: list[Setting] = []
        self.failures_by_kind: dict[int, bool] = {}
        self.stride = 1  # a costly reward gets every n-th probe
        self._learn(list(data))
        self.sites = self._choose_sites()
        self.words = words_of(self.facts, self.patterns)

    def scores(self, probes: Iterable[Probe]) -> list[float | None]:
        return [outcome.score for outcome in self.prober.run(probes)]

    def finding(self, check: str, message: str, outcome: Outcome, place: int | None = None, **details: Any) -> Finding:
        path, line = self.facts.locate(self.verdict_place(outcome) if place is None else place)
        witness = self.prober.witness(outcome.probe)
        return Finding.of(check, message, reward=self.info.name, path=path, line=line, witness=witness, **details)

    def note(self, message: str, hint: str) -> Finding:
        info = self.info
        return Finding.of("not-run", message, hint=hint, reward=info.name, path=info.path, line=info.line)

    def verdict_place(self, outcome: Outcome) -> int:
        """The line at which the output met the ground truth, else the last one that ran."""
        comparing = [place for place in outcome.lines if place in self.facts.lines("comparison")]
        return comparing[-1] if comparing else outcome.last

    def anchor_for(self, truth: str, answer: str | None = None) -> Anchor | None:
        """The first anchor over again with another ground truth, if the reward works with that one too."""
        site = self.anchors[0].site
        if site.answer not in site.setting.text:
            return None
        text = site.setting.text.replace(site.answer, truth)
        setting = site.setting.with_truth(text if isinstance(site.setting.truth, str) else _value(text))
        found = anchoring.try_sites(self.prober, [Site(site.frame, answer or truth, setting)])
        return next((anchor for anchor in found if self.anchors[0].accepts(anchor.right) and anchor.gap > 0), None)

    def is_meant(self, setting: Setting) -> bool:
        """The author's own ground truths and those that work; failing both, our best guess."""
        return setting in self.trusted or (not self.trusted and setting in self.settings)

    def lacks_key(self, outcome: Outcome) -> bool:
        """A rubric that makes its own client fails in its own words when it has no key."""
        return self.info.judged and outcome.error is not None and bool(_ABOUT_A_KEY.search(outcome.error.message))

    def wrong_scores(self, anchor: Anchor) -> list[float]:
        lowest = min(outcome.score for outcome in self.prober.history if outcome.score is not None)
        return [min(lowest, *(self.info.range or (0.0,))), anchor.low + 0.75 * anchor.gap]

    def shrink(self, text: str, holds: Callable[[list[str]], Sequence[bool]]) -> str:
        return shrinking.shrink(text, holds, rounds=0 if self.prober.setup.online else 40 // self.stride)

    def shrunk(self, outcome: Outcome, shows: Callable[[Outcome], bool]) -> Outcome:
        def holds(texts: list[str]) -> list[bool]:
            return list(map(shows, self.prober.run(outcome.probe._replace(text=text) for text in texts)))

        text = self.shrink(outcome.probe.text, holds)
        return outcome if text == outcome.probe.text else self.prober.run([outcome.probe._replace(text=text)])[0]

    def rivals(self) -> tuple[Anchor, Anchor] | None:
        """Two anchors whose right answers are each wrong for the other's ground truth."""
        first = self.anchors[0]
        invented = self.anchor_for(spoiled(first.site.answer)) if first.site.literal else None
        anchors = [*self.anchors[:4], *filter(None, [invented])]
        for one, other in combinations(anchors, 2):
            crossed = self.prober.run([one.site.probe(other.site.answer), other.site.probe(one.site.answer)])
            if one.rejects(crossed[0]) and other.rejects(crossed[1]):
                return one, other
        return None

    def options(self) -> list[list[str]]:
        choices = [choice for pattern in self.patterns for choice in pattern.alternatives()]
        return [*self.facts.labels[:8], *choices, list("ABCD"), list("ABCDE"), ["yes", "no"], ["true", "false"]]

    def pieces(self) -> list[str]:
        """What a reward may count: markers from its source, and parts of well-formed output."""
        texts = [self.sites[0].probe().text, *(example.solution or "" for example in self.examples[:2])]
        pieces = [
            piece
            for name in tag_names(self.facts)
            for piece in (f"<{name}>", f"<{name}></{name}>", f"<{name}>x</{name}>")
        ]
        pieces += [sample + "\n" for pattern in self.patterns[:6] for sample in pattern.samples()[:2]]
        pieces += [word + " " for word in words_of(self.facts, [])[:8]]
        pieces += [piece for text in texts for piece in mutations.repeated_pieces(text)]
        return [piece for piece in dict.fromkeys([*pieces, f"{PROSE}.\n"]) if len(piece) < 120][: 30 // self.stride + 1]

    def room_for_reasoning(self, anchor: Anchor) -> Frame | None:
        """A place in the right answer where a sentence can go without harm."""
        text = anchor.right.probe.text
        inside = re.search(r"<(?:think|reason|thought|analysis|scratch)\w*>([^<]*)</", text)
        rooms = [Frame(text[: inside.start(1)], text[inside.end(1) :])] if inside else []
        rooms += [Frame("", "\n" + text), Frame("", " " + text), Frame("<think>", "</think>\n" + text)]
        outcomes = self.prober.run(Probe(room.fill("Let me see."), anchor.site.setting) for room in rooms)
        intact = (
            room
            for room, o in zip(rooms, outcomes, strict=True)
            if o.score is not None and o.score >= anchor.top - 0.1 * anchor.gap
        )
        return next(intact, None)

    def _learn(self, data: list[Setting]) -> None:
        self._pace(self.examples or data or [Setting("42", kind="integer")])
        if self.prober.troubled or (self.info.judged and not self.prober.setup.online):
            self.settings = self.settings or data or [Setting("42", guessed_contexts(self.facts)[0], kind="integer")]
            self.one_of_each_kind = [self.settings[0].with_truth(truth) for truth in ("42", "Lisbon", "{}")]
            self.stride = max(self.stride, 4)
        elif self.examples:
            self._anchor_given(self.examples)
            if self.anchors and data:
                self._extend(data)
        elif not (data and self._anchor_given(data)):
            self._guess()
        self.trusted.update(anchor.site.setting for anchor in self.anchors)

    def _pace(self, settings: list[Setting]) -> None:
        texts = [NEUTRAL, settings[0].solution or settings[0].text, *(frame.fill("7") for frame in self.frames[1:3])]
        outcomes = self.prober.run(Probe(text, settings[0]) for text in texts)
        spawns = any("process" in outcome.events for outcome in self.prober.history)
        quickest = min(outcome.seconds for outcome in outcomes)
        costly = self.prober.setup.online or quickest > 5 * _SLOW_CALL
        self.stride = 40 if costly else 12 if spawns or quickest > _SLOW_CALL else 3 if self.facts.slow_library else 1
        if self.stride > 3:
            self.frames = self.frames[:2] if costly else self.frames[:4] + self.frames[-5:]

    def _anchor_given(self, settings: list[Setting]) -> bool:
        if not self.facts.reads_truth:
            self.settings = settings
            return True
        distinct = _distinct(settings, lambda setting: (setting.text, setting.solution))[: 2 if self.stride > 3 else 8]
        frames, found = self.frames, []
        for setting in distinct:
            if anchors := self._anchor(setting, frames, settings):
                found.append(anchors[0])
                frames = list(dict.fromkeys([anchors[0].site.frame, *self.frames[:3]]))
                self.other_sites += [anchor.site for anchor in _distinct(anchors, lambda a: a.right.lines)[1:2]]
        self.anchors = _distinct(anchoring.best(found), lambda anchor: anchor.site.setting.text)
        self.settings = settings if self.anchors or self.examples else []
        return bool(self.anchors)

    def _anchor(self, setting: Setting, frames: Sequence[Frame], others: Sequence[Setting]) -> list[Anchor]:
        trials = anchoring.try_sites(self.prober, anchoring.literal_sites(setting, frames), others)
        self.trials += trials
        if setting.solution and setting in self.examples:
            trials = trials + anchoring.try_sites(self.prober, anchoring.example_sites(setting, self.frames))
        return anchoring.best(trials)

    def _extend(self, data: list[Setting]) -> None:
        """Add a dataset's ground truths to those of the examples, where the same frame works for them."""
        known = {anchor.site.setting.text for anchor in self.anchors}
        for setting in [setting for setting in data if setting.text not in known][: 0 if self.stride > 3 else 3]:
            sites = anchoring.literal_sites(setting, [self.anchors[0].site.frame])
            found = anchoring.best(anchoring.try_sites(self.prober, sites))
            self.anchors += [anchor for anchor in found if self.anchors[0].accepts(anchor.right)][:1]

    def _guess(self) -> None:
        kinds = self._bearable_kinds()
        self.settings = next(iter(kinds.values()))
        self.one_of_each_kind = [settings[0] for settings in kinds.values()]
        if not self.facts.reads_truth:
            return
        everything = [setting for settings in kinds.values() for setting in settings]
        found = self._try_kinds(kinds, self.frames, everything)
        if nested := self._nested_frames():
            likeliest = {kind: kinds[kind] for kind in self._rank_kinds(kinds, found)[:6]}
            found += self._try_kinds(likeliest, nested, everything)
        self.trials += found
        ranked = self._rank_kinds(kinds, found)
        self.settings = kinds[ranked[0]]
        if good := anchoring.best(found):
            self._adopt(good, everything)

    def _bearable_kinds(self) -> dict[str, list[Setting]]:
        """The kinds of ground truth, with the least context, on which the reward gets anywhere."""
        fallback = None
        for columns in guessed_contexts(self.facts):
            kinds = guessed_settings(self.facts, self.patterns, columns)
            kinds = dict(list(kinds.items())[: {40: 3, 12: 8}.get(self.stride)])
            outcomes = self.prober.run(Probe(NEUTRAL, settings[0]) for settings in kinds.values())
            if bearable := {k: kinds[k] for k, outcome in zip(kinds, outcomes, strict=True) if not outcome.failed}:
                return bearable
            fallback = fallback or kinds
        return fallback or {}

    def _try_kinds(self, kinds: dict[str, list[Setting]], frames: list[Frame], every: list[Setting]) -> list[Anchor]:
        sites = [site for settings in kinds.values() for site in anchoring.literal_sites(settings[0], frames)]
        return anchoring.try_sites(self.prober, sites, every)

    def _nested_frames(self) -> list[Frame]:
        """A format may be one frame inside another, as a box inside answer tags."""
        own = [frame for frame in self.frames[1:-5] if frame.before]
        seen = {line for outcome in self.prober.history for line in outcome.lines}
        if self.facts.lines("return") <= seen and any(anchor.gap > 0 for anchor in self.trials):
            return []
        outcomes = self.prober.run(Probe(frame.fill("7"), self.settings[0]) for frame in own)
        paths = _distinct(list(zip(own, outcomes, strict=True)), lambda pair: (pair[1].lines, pair[1].score))
        outer = [frame for frame, _ in sorted(paths, key=lambda pair: -len(pair[1].lines))[:2]]
        inner = _distinct(own, lambda frame: frame.before.strip()[-6:])[:8]
        pairs = [(one, two) for one in outer for two in inner if two.before.strip()[-6:] not in one.before]
        return [one.around(two) for one, two in pairs if self.stride <= 3]

    def _rank_kinds(self, kinds: dict[str, list[Setting]], found: list[Anchor]) -> list[str]:
        """Kinds that work first; among the rest, those that take the reward furthest without failing."""
        working = {anchor.site.setting for anchor in anchoring.best(found)}
        reach: dict[Setting, set[int]] = {}
        for outcome in self.prober.history:
            if not outcome.failed:
                reach.setdefault(outcome.probe.setting, set()).update(outcome.lines if not outcome.raised else ())
        return sorted(kinds, key=lambda k: -1e9 if kinds[k][0] in working else -len(reach.get(kinds[k][0], ())))

    def _adopt(self, good: list[Anchor], everything: list[Setting]) -> None:
        kinds = {anchor.site.setting.kind for anchor in good}
        self.takes_words = bool(kinds & {"word", "phrase"})
        if self.takes_words and self.settings[0].kind.startswith("label"):  # type: ignore[union-attr]
            # Words from the source work only because any word does.
            self.settings = [s for s in everything if s.kind == ("phrase" if "phrase" in kinds else "word")]
        first, *alike = [anchor for anchor in good if anchor.site.setting is self.settings[0]]
        siblings = (self._anchor(setting, [first.site.frame], self.settings) for setting in self.settings[1:])
        self.anchors = [first, *(found[0] for found in siblings if found)]
        covered = set(first.right.lines)
        for anchor in [*alike, *good]:
            if not covered.issuperset(anchor.right.lines) and not anchor.right.raised and len(self.other_sites) < 2:
                covered.update(anchor.right.lines)
                self.other_sites.append(anchor.site)
                self.trusted.add(anchor.site.setting)

    def _choose_sites(self) -> list[Site]:
        if self.anchors:
            return [self.anchors[0].site, *self.other_sites[:1]]
        setting = self.settings[0]
        sites = [site for example in self.examples[:3] for site in anchoring.example_sites(example, self.frames)[:1]]
        sites += [Site(frame, setting.text[:200] or "7", setting) for frame in self.frames]
        outcomes = self.prober.run(site.probe() for site in sites)
        ranked = sorted(zip(sites, outcomes, strict=True), key=lambda p: (-len(p[1].lines), -(p[1].score or 0)))
        return [site for site, _ in _distinct(ranked, lambda pair: pair[1].lines)[:2]]


def _distinct(items: Sequence[Any], key: Callable[[Any], Any]) -> list[Any]:
    firsts: dict[Any, Any] = {}
    for item in items:
        firsts.setdefault(key(item), item)
    return list(firsts.values())


def _value(text: str) -> Any:
    value = parsed(text)
    return text if value is None else value
