"""One comment on a pull request, which each run updates."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import Any
from urllib.parse import quote

import requests
from requests.adapters import HTTPAdapter, Retry

from osmosis_kit.errors import OsmosisError

_PAGE = 100


class GitHubError(OsmosisError):
    """GitHub's API cannot be reached, or refused a request."""


class PullRequestComments:
    def __init__(self, api_url: str, repository: str, number: int, token: str) -> None:
        self._api = api_url.rstrip("/")
        self._issues = f"/repos/{repository}/issues"
        self._comments = f"{self._issues}/{number}/comments"
        self._session = requests.Session()
        self._session.headers.update({"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"})
        # Never a POST: one that seemed to fail may have made its comment.
        again = Retry(2, allowed_methods=("GET", "PATCH"), status_forcelist=(500, 502, 503, 504), backoff_factor=0.5)
        self._session.mount(self._api, HTTPAdapter(max_retries=again))

    def keep(self, topic: str, markdown: str, *, create: bool = True) -> None:
        """Make our comment on `topic` read `markdown`. Without `create`, only one that exists is updated."""
        marker = f"<!-- osmosis-kit:{quote(topic).replace('-', '%2D')} -->"
        body = {"body": f"{marker}\n{markdown}"}
        marked = (comment for comment in self._all() if (comment.get("body") or "").startswith(marker))
        if ours := next(filter(self._is_ours, marked), None):
            self._call("PATCH", f"{self._issues}/comments/{ours['id']}", json=body)
        elif create:
            self._call("POST", self._comments, json=body)

    def _all(self) -> Iterator[dict[str, Any]]:
        for page in count(1):
            comments = self._call("GET", self._comments, params={"per_page": _PAGE, "page": page})
            yield from comments
            if len(comments) < _PAGE:
                return

    def _is_ours(self, comment: dict[str, Any]) -> bool:
        """Anyone can paste the marker, and a person's comment must not be overwritten."""
        author = comment.get("user") or {}
        if author.get("type") != "User":
            return True
        try:
            return bool(self._call("GET", "/user")["login"] == author["login"])
        except GitHubError:  # a workflow's own token belongs to no user
            return False

    def _call(self, method: str, path: str, **options: Any) -> Any:
        try:
            reply = self._session.request(method, self._api + path, timeout=30, **options)
            if reply.ok:
                return reply.json()
        except requests.RequestException as error:
            raise GitHubError(f"{method} {path} failed: {type(error).__name__}") from None
        hint = "Give the job the permission `pull-requests: write`." if reply.status_code in (403, 404) else ""
        raise GitHubError(f"{method} {path} got {reply.status_code} {reply.reason}", hint=hint)
