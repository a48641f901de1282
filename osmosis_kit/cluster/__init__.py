"""Places the engine's workers on the nodes of a Ray cluster. Ray is imported only to connect."""

from osmosis_kit.cluster.connection import ClusterError
from osmosis_kit.cluster.pool import ClusterPool

__all__ = ["ClusterError", "ClusterPool"]
