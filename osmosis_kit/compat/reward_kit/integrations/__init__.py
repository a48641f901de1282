"""reward-kit's adapters for other libraries' evaluators."""

from osmosis_kit.compat.reward_kit.integrations.openeval import adapt

__all__ = ["adapt"]
