"""Finds a reward's failures and loopholes, each with the input that proves it.

Workers import `validate.worker` through this package, perhaps in another environment, so the
public names are imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from osmosis_kit.validate.findings import Finding, Report
    from osmosis_kit.validate.validation import validate, validate_targets

__all__ = ["Finding", "Report", "validate", "validate_targets"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'findings' if name[0].isupper() else 'validation'}"), name)
