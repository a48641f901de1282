"""Keeps secrets out of messages, logs and reports."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

_SECRET_NAME = re.compile(r"(KEY|TOKEN|CREDENTIALS?)(_?\d+)?$|API_?KEY|SECRET|PASSWORD", re.IGNORECASE)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]{1,512}@")
_SHORTEST = 8  # anything shorter would match ordinary text
_registered: set[str] = set()


def register(secret: str | None) -> None:
    """Name a secret that is not in the environment, such as a key passed as an argument."""
    if secret and len(secret) >= _SHORTEST:
        _registered.add(secret)


@lru_cache(maxsize=4096)
def _looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def secrets(env: Mapping[str, str] = os.environ) -> list[str]:
    """The registered secrets, and the variables that are named like one or listed in $OSMOSIS_SECRET_NAMES."""
    listed = env.get("OSMOSIS_SECRET_NAMES", "").split(",")
    names = (name for name in env if name in listed or _looks_secret(name))
    values = {env[name].strip() for name in names if name != "OSMOSIS_SECRET_NAMES"}
    return sorted((value for value in values | _registered if len(value) >= _SHORTEST), key=len, reverse=True)


def redact(text: str, known: Iterable[str] | None = None) -> str:
    """`known` is an earlier result of `secrets()`, which saves reading the environment each time."""
    for secret in secrets() if known is None else (*known, *_registered):
        text = text.replace(secret, "[redacted]")
    return _URL_CREDENTIALS.sub("[redacted]@", text) if "://" in text else text
