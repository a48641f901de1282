"""A real Ray cluster on this machine, inside a network namespace that has nothing but loopback.

Ray's head asks cloud metadata services where it runs, and reports home, even with usage statistics off.
Both are done by its dashboard process, which is not started here. The namespace is the second lock.
"""

import contextlib
import inspect
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import psutil

# The PID namespace ends every process of the cluster when the command ends, however it ends.
_UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
_INSIDE = ["sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh"]
_CHECK = "import socket; assert [name for _, name in socket.if_nameindex()] == ['lo'], 'other interfaces exist'"
_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"


def is_isolated():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def run_isolated(*arguments, **options):
    """Runs Python with these arguments in a new namespace."""
    command = [*_UNSHARE, *_INSIDE, sys.executable, *map(str, arguments)]
    return subprocess.run(command, env={**os.environ, "PATH": _PATH, "LOOPBACK_CLUSTER": "1"}, **options)


def is_inside():
    return "LOOPBACK_CLUSTER" in os.environ and is_isolated()


def why_no_namespace():
    try:
        done = run_isolated("-c", _CHECK, capture_output=True, text=True)
    except OSError as error:
        return str(error)
    return (done.stderr.strip() or "unshare failed").splitlines()[-1] if done.returncode else None


class Nodes:
    """A head without CPUs, which drivers attach to, and the nodes that are added."""

    def __init__(self, cluster):
        self._cluster = cluster
        self.live = {}
        health = {
            "health_check_initial_delay_ms": 0,
            "health_check_period_ms": 500,
            "health_check_failure_threshold": 4,
        }
        self._start(0, include_dashboard=False, include_log_monitor=False, no_monitor=True, _system_config=health)
        self.address = cluster.gcs_address

    def _start(self, cpus, **options):
        # A TPU that Ray detects makes it ask a metadata service too.
        return self._cluster.add_node(num_cpus=cpus, resources={"TPU": 0}, node_ip_address="127.0.0.1", **options)

    def add(self, name):
        with mock.patch.dict(os.environ, NODE_NAME=name, TMPDIR=os.environ["RAY_TMPDIR"]):
            self.live[name] = self._start(1)

    def kill(self, name):
        """As in a power cut: left to Ray, the node's actors would live on for a while."""
        node = self.live.pop(name)
        raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
        for process in (*raylet.children(recursive=True), raylet):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self._cluster.remove_node(node, allow_graceful=False)


@contextlib.contextmanager
def cluster_of(*names):
    if not is_inside():
        raise RuntimeError("Ray is started only in a network namespace that has nothing but loopback")
    folder = Path(tempfile.mkdtemp(prefix="ray"))  # short, for the sockets in it
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    settings = {
        "HOME": str(folder),
        "RAY_TMPDIR": str(folder),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or Ray finds its own address by the route to a public DNS server
        "RAY_ENABLE_AUTO_CONNECT": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    with mock.patch.dict(os.environ, settings):
        os.environ.pop("RAY_ADDRESS", None)
        import ray
        from ray.cluster_utils import Cluster

        takes_auth = "enable_token_auth" in inspect.signature(Cluster).parameters
        cluster = Cluster(shutdown_at_exit=False, **({"enable_token_auth": True} if takes_auth else {}))
        try:
            with mock.patch.object(ray._private.node.Node, "start_api_server"):
                nodes = Nodes(cluster)
            for name in names:
                nodes.add(name)
            yield nodes
        finally:
            ray.shutdown()
            for node in cluster.list_all_nodes():
                node.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)
            shutil.rmtree(folder, ignore_errors=True)
