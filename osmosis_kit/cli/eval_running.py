"""Opens what a plan needs and carries it out, with progress on standard error."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from osmosis_kit.cli.judge_options import judge_settings
from osmosis_kit.cli.progress import progress
from osmosis_kit.cli.terminal import console, count, err
from osmosis_kit.config import load_settings
from osmosis_kit.datasets import data_file
from osmosis_kit.engine import limits_for, survey
from osmosis_kit.errors import ConfigError, LoadError, NotFound, OsmosisError
from osmosis_kit.evaluate.addresses import address_of
from osmosis_kit.evaluate.earlier import samples_for
from osmosis_kit.evaluate.exports import export_paths
from osmosis_kit.evaluate.folder import RunFolder
from osmosis_kit.evaluate.pipeline import Reward
from osmosis_kit.evaluate.plan import Plan
from osmosis_kit.evaluate.run import Run, versioned
from osmosis_kit.evaluate.samples import Sample
from osmosis_kit.judges.model import api_key_of, base_url_of
from osmosis_kit.opening import open_reward

if TYPE_CHECKING:
    from osmosis_kit.tools import Toolbox


class Outcome(NamedTuple):
    samples: list[Sample]
    rows: list[dict[str, Any]]
    summary: dict[str, Any]


def note(text: str) -> None:
    err(("note: ", "cyan"), text)


def with_default_rewards(plan: Plan, root: Path) -> Plan:
    """Judges cost money, so they run only when they are named."""
    if plan.rewards or plan.eval_fns:
        return plan
    found = survey(root, limits_for(load_settings(root)))
    for problem in found.problems:
        if not problem.path.startswith("reward_rubric/"):
            raise LoadError(problem.message, hint=problem.hint, path=problem.path, line=problem.line)
    if not (names := [info.name for info in found.rewards if not info.judged]):
        raise NotFound("no reward is named, and reward_fn/ has none", hint="Name one, as in --reward builtin:math.")
    return plan.model_copy(update={"rewards": names})


def prepare(plan: Plan, root: Path, output: Path | None = None) -> list[Sample]:
    """The samples, once all that can be checked for nothing has been."""
    for path in (*filter(None, [output]), *(export_paths(plan.export) if plan.export else ())):
        if os.path.realpath(path) == os.path.realpath(data_file(plan.dataset.path)):
            raise ConfigError("this output would replace the dataset", path=path, hint="Write it somewhere else.")
    samples = samples_for(plan, root, note)
    for model in plan.models.values():
        if model.mode != "offline":
            api_key_of(model)
            base_url_of(model)
    return samples


def open_tools(plan: Plan, root: Path, stack: ExitStack) -> Toolbox | None:
    if not (plan.mcp and plan.models):
        return None
    from osmosis_kit.tools import Toolbox

    limits = limits_for(load_settings(root), timeout=plan.tool_timeout, memory_mb=plan.memory_mb)
    toolbox = stack.enter_context(Toolbox(Path(plan.mcp), limits))
    if not toolbox.tools:
        raise LoadError(
            "the server has no tools", path=plan.mcp, hint="Import the modules that define them in main.py."
        )
    return toolbox


def carry_out(
    plan: Plan, root: Path, samples: list[Sample], *, folder: RunFolder | None = None, fresh: bool = False, quiet: bool
) -> Outcome:
    with ExitStack() as stack:
        stack.enter_context(_judging(plan, root))
        rewards = {name: _open(plan, root, name, stack) for name in (*plan.rewards, *plan.eval_fns)}
        run = Run(root, plan, samples, rewards, open_tools(plan, root, stack), folder=folder, fresh=fresh)
        stack.enter_context(closing(run))
        run.start()
        console()  # rich takes a while to import, and we are waiting for the model anyway
        if run.kept:
            err(f"Resuming {run.folder.name}, which holds {count(run.kept, 'sample')} of {len(samples):,}.")
        with _advising(run), _counting(len(samples), run.kept, quiet) as done:
            return Outcome(samples, *run.complete(done))


def _open(plan: Plan, root: Path, name: str, stack: ExitStack) -> Reward:
    address = address_of(name, plan.search_path)
    engine = plan.model_dump(
        include={"workers", "ray", "timeout", "memory_mb", "concurrency", "params"}, exclude_none=True
    )
    return versioned(plan, root, name, address, stack.enter_context(open_reward(address, repo=root, **engine)))


@contextmanager
def _judging(plan: Plan, root: Path) -> Iterator[None]:
    settings = plan.judge.model_dump(exclude_unset=True) if plan.judge else {}
    flags = click.get_current_context().params
    if flags.get("judge"):  # another judge, which must not get this one's address or key
        settings = {}
    if flags.get("judge_url"):
        settings.pop("base_url", None)
    if "extra_body" in settings:
        settings["extra_body"] = json.dumps(settings["extra_body"])
    with judge_settings(settings):
        if plan.check_judge:
            from osmosis_kit.judges import check_judge

            with judge_settings({"repo": root}):
                check_judge()
        yield


@contextmanager
def _advising(run: Run) -> Iterator[None]:
    advice = "What was done is kept: run the same command again to go on."
    try:
        yield
    except KeyboardInterrupt:
        if run.resumable:
            err(advice)
        raise
    except OsmosisError as error:
        error.hint = "\n".join(filter(None, [error.hint, advice * run.resumable]))
        raise


@contextmanager
def _counting(total: int, earlier: int, quiet: bool) -> Iterator[Callable[[Sample], None]]:
    with progress("Evaluating", total, noun="samples", shown=not quiet) as bar:
        bar.earlier = earlier

        def done(sample: Sample) -> None:
            bar.done += 1
            bar.failed += sample.failed

        yield done
