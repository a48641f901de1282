"""Validates a repository or a few rewards: finds them, inspects each, and gathers one report."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from osmosis_kit import sandbox
from osmosis_kit.config import Settings, load_settings
from osmosis_kit.engine import Confinement, Host, Pool, Survey, Target, limits_for, survey
from osmosis_kit.engine.spec import usable_cpus
from osmosis_kit.errors import LoadError, NotFound, did_you_mean
from osmosis_kit.home import cache_home
from osmosis_kit.redact import redact, secrets
from osmosis_kit.repo.layout import is_repository, reward_files
from osmosis_kit.validate import cache as stored
from osmosis_kit.validate.committed_keys import committed_keys, without_keys
from osmosis_kit.validate.dataset import Dataset, examine, repository_settings
from osmosis_kit.validate.examples import examples_of
from osmosis_kit.validate.findings import SEVERITIES, Finding, Report
from osmosis_kit.validate.inspection import inspect_reward
from osmosis_kit.validate.probing.prober import Setup
from osmosis_kit.validate.probing.probes import Setting
from osmosis_kit.validate.waivers import apply_waivers

_THIS_HOST = Host()
_MODE = "OSMOSIS_JUDGE_MODE"
_Path = str | os.PathLike[str]


def validate(
    root: _Path,
    names: Sequence[str] = (),
    *,
    strict: bool = False,
    data: _Path | None = None,
    deep: float | None = None,
    allow_judges: bool = False,
    host: Host = _THIS_HOST,
    cache: bool = True,
    reading: Mapping[str, Any] | None = None,
    params: Mapping[str, Any] | None = None,
) -> Report:
    """Validate the rewards called `names`, or all that the repository has.

    `deep` is a number of seconds to spend on further search. `reading` holds keywords for
    `read_rows`, which reads `data`.
    """
    root = Path(root).resolve()
    run = _Run(host, Dataset(Path(data), reading or {}) if data else None, deep, allow_judges, params or {})
    reusable = cache and not (data or deep or allow_judges or run.records)
    key = stored.cache_key(root, host, sorted(names), params, sandbox.unavailable()) if reusable else None
    report = stored.load(key) if key else None
    if report is None:
        report = _repository(root, names, run)
        # An import may fail for a reason that the key does not cover, such as a variable that is not set.
        if key and not any(finding.check == "import" for finding in report.findings):
            stored.store(key, report)
    report.strict = strict
    return report


def validate_targets(
    targets: Sequence[Target],
    *,
    strict: bool = False,
    data: _Path | None = None,
    deep: float | None = None,
    allow_judges: bool = False,
    host: Host = _THIS_HOST,
    reading: Mapping[str, Any] | None = None,
    params: Mapping[str, Any] | None = None,
) -> Report:
    """Validate rewards that may lie anywhere: built-ins, lone files and earlier commits. Nothing is cached."""
    run = _Run(host, Dataset(Path(data), reading or {}) if data else None, deep, allow_judges, params or {})
    report = Report(strict=strict)
    for root in dict.fromkeys(target.root for target in targets):
        settings = load_settings(root) if root else Settings()
        own = [target for target in targets if target.root == root]
        part = run.inspect(own, settings, None)
        part.findings += committed_keys(root, sorted({target.path or "" for target in own})) if root else ()
        apply_waivers(part, root, settings.waive, everything=False)
        report.add(part)
    return _tidied(report)


def _repository(root: Path, names: Sequence[str], run: _Run) -> Report:
    settings = load_settings(root)
    found = survey(root, limits_for(settings), run.confined(online=True))
    known = {info.name: info for info in found.rewards}
    for name in names:
        if name not in known and not found.problems:
            raise NotFound(f"no reward is called {name}", path=root, hint=did_you_mean(name, known))
    chosen = [info for info in found.rewards if not names or info.name in names]
    report = run.inspect([Target(info.name, root, info.path) for info in chosen], settings, found)
    paths = {info.path for info in chosen}
    all_found = bool(names) and all(name in known for name in names)
    for problem in (problem for problem in found.problems if not all_found or problem.path in paths):
        place = {"path": problem.path, "line": problem.line}
        report.findings.append(Finding.of(problem.kind, problem.message, hint=problem.hint, **place))
    if not found.rewards and not found.problems:
        report.findings.append(Finding.of("no-rewards", "no reward was found in reward_fn/ or reward_rubric/"))
    report.findings += committed_keys(root, sorted(paths) if names else reward_files(root))
    apply_waivers(report, root, settings.waive, everything=not names and not found.problems)
    return _tidied(report)


@dataclass(frozen=True)
class _Run:
    host: Host
    dataset: Dataset | None
    deep: float | None
    allow_judges: bool
    params: Mapping[str, Any]

    @property
    def records(self) -> bool:
        return {**(os.environ if self.host.env is None else self.host.env), **self.host.extra_env}.get(
            _MODE
        ) == "record"

    def confined(self, *, online: bool) -> Host:
        """The given host, narrowed and never widened."""
        if sandbox.unavailable():
            return self.host
        given = self.host.confine or Confinement(network=True)
        return replace(self.host, confine=replace(given, network=given.network and online))

    def inspect(self, targets: list[Target], settings: Settings, found: Survey | None) -> Report:
        report = Report()
        if not targets:
            return report
        root, lanes = targets[0].root, min(usable_cpus(), len(targets))
        if self.dataset:
            truths = self.dataset.settings()
        else:
            truths = repository_settings(root, settings.data) if root and is_repository(root) else []
        seconds = self.deep and self.deep * lanes / len(targets)
        # One more thread than CPUs, since each waits for its worker about as long as it computes.
        threads = ThreadPoolExecutor(lanes + (not self.deep))
        try:
            for part in threads.map(lambda target: self._one(target, settings, found, truths, seconds), targets):
                report.add(part)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        if why := sandbox.unavailable():
            message = f"probes ran without a sandbox, guarded only by an audit hook: {why}"
            report.findings.append(
                Finding.of("not-run", message, hint="`osmosis doctor` says what this machine lacks.")
            )
        return report

    def _one(
        self, target: Target, settings: Settings, found: Survey | None, truths: list[Setting], seconds: float | None
    ) -> Report:
        neighbours = found and [info.name for info in found.rewards if info.path == target.path]
        examples, report = examples_of(target, neighbours)
        try:
            setup = self._setup(target, settings)
            part, anchor = inspect_reward(setup, examples, truths, seconds, self.host if self.records else None)
            if self.dataset and (setup.online or not part.rewards[0].judged):
                with Pool(target, setup.limits, setup.host, setup.params) as pool:
                    _merge(part, examine(self.dataset, pool, anchor))
        except LoadError as error:
            place = {"reward": target.name, "path": _inside(target, error.path), "line": error.line}
            part = Report(findings=[Finding.of("import", error.message, hint=error.hint, **place)])
        report.add(part)
        return report

    def _setup(self, target: Target, settings: Settings) -> Setup:
        limits, params = limits_for(settings), {**settings.params.get(target.name, {}), **self.params}
        host = self.confined(online=False)
        offline = Setup(target, limits, replace(host, extra_env={**host.extra_env, _MODE: "offline"}), params)
        if not self.allow_judges:
            return offline
        with Pool(target, limits, offline.host, params) as pool:
            if not pool.info.judged:
                return offline
        host = self.confined(online=True)
        if host.confine and not self.host.confine:  # so that a second run does not pay again
            cache_home().mkdir(parents=True, exist_ok=True)
            host = replace(host, confine=replace(host.confine, writable=(str(cache_home()),)))
        return Setup(target, limits, host, params, online=True)


def _merge(report: Report, from_data: Report) -> None:
    """A failure that the probes found already has the shorter witness, unless a ground truth is its cause."""
    truths = {(f.path, f.line) for f in from_data.findings if f.check == "bad-truth"}
    known = truths | {(f.path, f.line) for f in report.findings if f.severity == "error"}
    from_data.findings = [
        f
        for f in from_data.findings
        if f.check == "bad-truth" or f.severity != "error" or (f.path, f.line) not in known
    ]
    report.add(from_data)


def _inside(target: Target, path: str | None) -> str | None:
    inside = path and target.root and Path(path).is_relative_to(target.root)
    return Path(path or "").relative_to(target.root or "").as_posix() if inside else path or target.path


def _tidied(report: Report) -> Report:
    """In order, with no secret, and with nothing said twice by the rewards of one module."""
    hidden = secrets()
    unique: dict[object, Finding] = {}
    for finding in report.findings:
        message = without_keys(redact(finding.message, hidden))
        key = finding.check, finding.path, finding.line, finding.reward, message
        unique.setdefault(key, replace(finding, message=message))
    order = lambda f: (SEVERITIES.index(f.severity), f.path or "", f.line or 0)  # noqa: E731
    report.findings = sorted(unique.values(), key=order)
    report.examples = list(dict.fromkeys(report.examples))
    return report
