"""The platform's pages, rendered on the server."""

from osmosis_kit.server.pages import diff, playground, projects, reward, signing_in

ENDPOINTS = [endpoint for module in (signing_in, projects, reward, playground, diff) for endpoint in module.ENDPOINTS]

__all__ = ["ENDPOINTS"]
