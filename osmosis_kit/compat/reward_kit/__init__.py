"""What `reward_kit` and `reward_protocol` resolve to. The modules keep reward-kit's names, since users import them."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

from osmosis_kit.compat.reward_kit.common_utils import load_jsonl
from osmosis_kit.compat.reward_kit.models import EvaluateResult, Message, MetricResult
from osmosis_kit.compat.reward_kit.reward_function import RewardFunction
from osmosis_kit.compat.reward_kit.typed_interface import reward_function
from osmosis_kit.compat.reward_kit.unsupported import JUDGES, explain_missing_modules, stand_in

__all__ = ["EvaluateResult", "Message", "MetricResult", "RewardFunction", "load_jsonl", "reward_function"]
__version__ = "0.4.1"  # the release that these modules follow

create_llm_resource = stand_in("create_llm_resource", JUDGES)


class _Package(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the module `reward_function` under another name would put it in the decorator's place.
        if not (name == "reward_function" and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
explain_missing_modules()
