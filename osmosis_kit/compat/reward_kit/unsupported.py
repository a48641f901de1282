"""Says what to use in place of the parts of reward-kit that the kit does not have."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NoReturn

from osmosis_kit.errors import OsmosisError

CLOUD = "That is a call to the Fireworks cloud. Put the reward in reward_fn/, commit it, and run `osmosis sync`."
JUDGES = "It needs the Fireworks cloud. Call a judge with evaluate_rubric, and publish the reward with `osmosis sync`."
BUILT_INS = "Use one of the kit's built-ins, which `osmosis add` lists, or copy the function into your repository."
TRAINERS = "Use trl_reward from osmosis_kit.trainers."
AGENTS = "Run agents with `osmosis eval --mcp`."
_ELSE = "docs/from-reward-kit.md lists the names that the kit has."
_HINTS = {
    **dict.fromkeys(("auth", "platform_api", "gcp_tools", "packaging", "config"), CLOUD),
    **dict.fromkeys(("server", "generic_server"), "Publish with `osmosis sync`, then run `osmosis serve`."),
    **dict.fromkeys(("agent", "mcp", "mcp_agent", "mcp_env", "make", "rollout", "MCPVectorEnv"), AGENTS),
    **dict.fromkeys(("execution", "generation", "datasets"), "`osmosis eval` loads datasets, generates and scores."),
    **dict.fromkeys(("trl", "create_trl_adapter"), TRAINERS),
    "resources": JUDGES,
    "rewards": BUILT_INS,
}
_PREFIX = f"{__name__.rpartition('.')[0]}."


class NotSupported(OsmosisError, ImportError):
    """An ImportError, so that code which tries an optional import carries on."""


def refusal(name: str, hint: str) -> NotSupported:
    return NotSupported(f"osmosis-kit does not support reward-kit's {name}", hint=hint)


def stand_in(name: str, hint: str) -> Callable[..., NoReturn]:
    """Fails when called, not when imported: a module often imports it only for its `__main__` block."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise refusal(name, hint)

    refuse.__name__ = name
    return refuse


class _Missing:
    """The last import finder. Python also asks it about a name that one of our packages lacks."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name.startswith(_PREFIX):
            rest = name.removeprefix(_PREFIX)
            raise refusal(rest, next((_HINTS[part] for part in rest.split(".") if part in _HINTS), _ELSE))


def explain_missing_modules() -> None:
    sys.meta_path.append(_Missing())
