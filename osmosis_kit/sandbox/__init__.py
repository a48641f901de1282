"""Confine a process by the kernel's own means: Landlock, seccomp, namespaces and resource limits.

It needs only the standard library, and a confined process can confine its children further.
"""

from osmosis_kit.sandbox.confinement import confine, gaps, unavailable
from osmosis_kit.sandbox.policy import Policy

__all__ = ["Policy", "confine", "gaps", "unavailable"]
