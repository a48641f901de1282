"""SARIF 2.1.0, which GitHub's code scanning and many editors read."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from osmosis_kit.report.findings import details, plain, problems
from osmosis_kit.version import __version__

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def sarif_log(report: Mapping[str, Any], fallback_path: str = "pyproject.toml") -> str:
    """GitHub refuses a result with no location, so a finding on the whole repository is put at `fallback_path`."""
    findings = problems(report)
    checks = sorted({finding["check"] for finding in findings})
    driver = {"name": "osmosis-kit", "version": __version__, "rules": [_rule(check) for check in checks]}
    results = [_result(finding, checks.index(finding["check"]), fallback_path) for finding in findings]
    log = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results}]}
    return json.dumps(log, indent=2) + "\n"


def _rule(check: str) -> dict[str, Any]:
    advice = "Run `osmosis test` to see the failure." if check == "test" else f"Run `osmosis explain {check}`."
    return {"id": check, "shortDescription": {"text": f"Reward check: {check}"}, "help": {"text": advice}}


def _result(finding: Mapping[str, Any], rule_index: int, fallback_path: str) -> dict[str, Any]:
    path = finding.get("path") or fallback_path
    uri = ("file://" if path.startswith("/") else "") + quote(path, errors="surrogateescape")
    location: dict[str, Any] = {
        "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": finding.get("line") or 1}}
    }
    if finding.get("reward"):
        location["logicalLocations"] = [{"name": plain(finding["reward"]), "kind": "function"}]
    return {
        "ruleId": finding["check"],
        "ruleIndex": rule_index,
        "level": finding["severity"],
        "message": {"text": _literal(details(finding))},
        "locations": [location],
    }


def _literal(text: str) -> str:
    """SARIF reads {1} as a placeholder, and [text](target) as a link."""
    return text.replace("{", "{{").replace("}", "}}").replace("](", "\\](")
