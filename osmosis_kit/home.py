"""Where the kit keeps its own files."""

from __future__ import annotations

import os
from pathlib import Path


def data_home() -> Path:
    """The embedded platform and the stored login."""
    from platformdirs import user_data_dir

    return Path(os.environ.get("OSMOSIS_HOME") or user_data_dir("osmosis-kit")).expanduser().absolute()


def cache_home() -> Path:
    """What can be made again: snapshots of commits, findings and judges' replies."""
    if chosen := os.environ.get("OSMOSIS_CACHE"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_cache_path

    return data_home() / "cache" if os.environ.get("OSMOSIS_HOME") else user_cache_path("osmosis-kit")
