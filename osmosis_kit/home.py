"""Where the kit keeps its own files."""

from __future__ import annotations

import os
from pathlib import Path

import platformdirs


def data_home() -> Path:
    """The embedded platform and the stored login."""
    return Path(os.environ.get("OSMOSIS_HOME") or platformdirs.user_data_dir("osmosis-kit")).expanduser().absolute()


def cache_home() -> Path:
    """What can be made again: snapshots of commits, findings and judges' replies."""
    if chosen := os.environ.get("OSMOSIS_CACHE"):
        return Path(chosen).expanduser().absolute()
    return data_home() / "cache" if os.environ.get("OSMOSIS_HOME") else platformdirs.user_cache_path("osmosis-kit")
