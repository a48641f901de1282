"""What a training run is learning, read from an adapter's recording or a trainer's own dump."""

from osmosis_kit.audit.report import audit

__all__ = ["audit"]
