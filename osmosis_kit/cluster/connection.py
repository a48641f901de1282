"""Joins a cluster that is already running. Ray starts one of its own at the least excuse, and must not."""

from __future__ import annotations

import logging
import os
import signal
import socket
import sys
import threading
from typing import Any
from urllib.parse import urlsplit

from osmosis_kit.errors import ConfigError, OsmosisError

_ADDRESS_HINT = "Give the head's HOST:PORT, or auto for the cluster that this machine belongs to."
_JOIN_HINT = (
    "Check `ray status`. This machine must be a node, with the cluster's versions of Ray and Python: "
    "`ray start --address=HOST:PORT --num-cpus=0` makes it one that takes no work."
)
_lock = threading.Lock()
_connected_in: set[int] = set()


class ClusterError(OsmosisError):
    """Ray is missing, or its cluster cannot be used."""


def connect(address: str) -> None:
    """A process has one connection, so one that is there is used. Ours lasts as long as the process."""
    wanted = _head(address)
    with _lock:
        ray = _import_ray()
        if not ray.is_initialized():
            _join(ray, wanted or _head(os.environ.get("RAY_ADDRESS") or "auto"))
        elif wanted and not _same(wanted, current := ray.get_runtime_context().gcs_address):
            hint = "A process can use one cluster. Give auto to use that one."
            raise ClusterError(f"this process is connected to the Ray cluster at {current}, not {address}", hint=hint)
        if not _connected_in:
            _connected_in.add(os.getpid())
    connected()


def connected() -> Any:
    """The module `ray`. Take it from here for every call: without a connection, a call would start a cluster."""
    if _connected_in != {os.getpid()}:
        raise ClusterError("a connection to Ray does not survive a fork", hint="Start processes with spawn.")
    ray = sys.modules["ray"]
    if not ray.is_initialized():
        raise ClusterError("this process has left the Ray cluster", hint="Close the reward before ray.shutdown().")
    return ray


def _head(address: str) -> tuple[str, int] | None:
    if address == "auto":
        return None
    if isinstance(address, str) and "://" in address:
        raise ConfigError("Ray Client and dashboard addresses are not supported", hint=_ADDRESS_HINT)
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address and not parts.username:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise ConfigError(f"{address!r} is not the address of a running Ray cluster", hint=_ADDRESS_HINT)


def _import_ray() -> Any:
    try:
        import ray
    except ImportError:
        hint = "Run `pip install ray==VERSION`, with the version that the cluster runs."
        raise ClusterError("Ray is not installed", hint=hint) from None
    return ray


def _join(ray: Any, head: tuple[str, int] | None) -> None:
    address = "auto"
    if head:
        address = f"[{head[0]}]:{head[1]}" if ":" in head[0] else f"{head[0]}:{head[1]}"
        try:  # Ray itself would keep trying for minutes
            socket.create_connection(head, timeout=10).close()
        except OSError as error:
            message = f"no Ray cluster answers at {address}: {error.strerror or error}"
            raise ClusterError(message, hint="Check the address with `ray status`. The kit starts none.") from None
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:
        raise ClusterError(f"cannot join the Ray cluster at {address}: {error}", hint=_JOIN_HINT) from None
    finally:
        if on_sigterm is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)
    # Ray announces a lost node on standard output, where results may be going.
    ray._private.worker._worker_logs_enabled = False


def _same(head: tuple[str, int], current: str) -> bool:
    host, _, port = current.rpartition(":")
    try:
        addresses = {str(found[4][0]) for found in socket.getaddrinfo(*head)}
    except OSError:
        return False
    is_here = any(address.startswith("127.") or address == "::1" for address in addresses)
    return int(port) == head[1] and (is_here or host.strip("[]") in {head[0], *addresses})
