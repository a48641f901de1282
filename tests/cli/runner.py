"""Enough of a GitHub runner to run our steps, and a stand-in for the API of issue comments."""

import json
import os
import re
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

TOKEN = "ghs_stand_in_token"


class GitHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Comments)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.comments = []
        self.writable = True

    def add(self, body, kind):
        self.comments.append({"id": len(self.comments) + 1, "body": body, "user": {"login": kind, "type": kind}})
        return self.comments[-1]


class _Comments(BaseHTTPRequestHandler):
    def answer(self):
        url, github = urlsplit(self.path), self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}").get("body", "")
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}
        if url.path == "/user" or (self.command != "GET" and not github.writable):
            return 403, {"message": "Resource not accessible by integration"}
        if len(body) > 65536:
            return 422, {}
        if (self.command, url.path) == ("GET", "/repos/team/rewards/issues/7/comments"):
            size, page = (int(parse_qs(url.query)[key][0]) for key in ("per_page", "page"))
            return 200, github.comments[(page - 1) * size : page * size]
        if (self.command, url.path) == ("POST", "/repos/team/rewards/issues/7/comments"):
            return 201, github.add(body, "Bot")
        if self.command == "PATCH" and (match := re.fullmatch(r"/repos/team/rewards/issues/comments/(\d+)", url.path)):
            github.comments[int(match[1]) - 1]["body"] = body
            return 200, {}
        return 404, {}

    def do_GET(self):
        status, reply = self.answer()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *args):
        pass


def evaluate(expression, context):
    """GitHub's expressions, as far as we use them: paths, comparisons, && and ||."""
    text = expression.strip().removeprefix("${{").removesuffix("}}").replace("!cancelled()", "1")
    text = re.sub(r"\b[a-z]+(\.[\w-]+)+", lambda match: repr(context.get(match[0], "")), text)
    return eval(text.replace("&&", " and ").replace("||", " or ").strip(), {})


def run_steps(steps, workspace, temp, event_name, event, context, env):
    """Runs each `run` step as a runner would. The result has each step's status, the log and the summary."""
    temp.mkdir(exist_ok=True)
    files = {name: temp / name for name in ("GITHUB_EVENT_PATH", "GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT", "GITHUB_PATH")}
    for name, path in files.items():
        path.write_text(json.dumps(event) if name == "GITHUB_EVENT_PATH" else "")
    context = {"github.event_name": event_name, "github.token": TOKEN, **context}
    shared = {
        **os.environ,
        **{name: str(path) for name, path in files.items()},
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_NAME": event_name,
        "GITHUB_REF": event.get("ref", "refs/pull/7/merge"),
        "GITHUB_REPOSITORY": "team/rewards",
        "GITHUB_WORKSPACE": str(workspace),
        "RUNNER_TEMP": str(temp),
    }
    statuses, log = {}, ""
    for step in (step for step in steps if "run" in step):
        condition, outcome = step.get("if", "1"), "skipped"
        if evaluate(condition, context) and ("cancelled()" in condition or not any(statuses.values())):
            own = {**env, **step.get("env", {})}
            own = {key: evaluate(value, context) if value.startswith("${{") else value for key, value in own.items()}
            own["PATH"] = os.pathsep.join([*files["GITHUB_PATH"].read_text().split(), own.get("PATH", shared["PATH"])])
            shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            done = subprocess.run(
                shell, cwd=workspace, env=shared | own, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            )
            statuses[step["name"]], log = done.returncode, log + done.stdout
            outcome = "failure" if done.returncode else "success"
        context[f"steps.{step.get('id')}.outcome"] = outcome
    # What a runner obeys: every command but those between a stop and its token.
    obeyed = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", log)
    return SimpleNamespace(
        statuses=statuses,
        log=log,
        commands=[line.strip() for line in obeyed.splitlines() if line.lstrip().startswith("::") or "##[" in line],
        summary=files["GITHUB_STEP_SUMMARY"].read_text(),
        outputs=dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines()),
    )
