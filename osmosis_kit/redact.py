"""Keeps secrets out of messages, logs and reports."""

from __future__ import annotations

import os
import re

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]{1,512}@")
_SHORTEST = 8  # anything shorter would match ordinary text
_registered: set[str] = set()


def register(secret: str | None) -> None:
    """Name a secret that is not in the environment, such as a key passed as an argument."""
    if secret and len(secret) >= _SHORTEST:
        _registered.add(secret)


def secrets() -> list[str]:
    """The registered secrets, and the variables that are named like one or listed in $OSMOSIS_SECRET_NAMES."""
    listed = os.environ.get("OSMOSIS_SECRET_NAMES", "").split(",")
    names = (name for name in os.environ if name in listed or _SECRET_NAME.search(name))
    values = {os.environ[name].strip() for name in names if name != "OSMOSIS_SECRET_NAMES"}
    return sorted((value for value in values | _registered if len(value) >= _SHORTEST), key=len, reverse=True)


def redact(text: str) -> str:
    for secret in secrets():
        text = text.replace(secret, "[redacted]")
    return _URL_CREDENTIALS.sub("[redacted]@", text)
