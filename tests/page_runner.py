"""Runs one page's blocks. Python blocks share a namespace; shell blocks share a folder and exported variables."""

import json
import os
import subprocess
import sys
from pathlib import Path

SAVE = "import json, os, sys; json.dump([os.getcwd(), dict(os.environ)], open(sys.argv[1], 'w'))"


def run_shell(text, status, state):
    script = f'set -e -o pipefail\ntrap \'kill $(jobs -p) 2>/dev/null || :\' EXIT\n{text}\n"$0" -c "$1" "$2"'
    done = subprocess.run(["bash", "-c", script, sys.executable, SAVE, state])
    if done.returncode != status:
        sys.exit(f"This block ended with status {done.returncode}, not {status}:\n{text}")
    if not status:
        folder, variables = json.loads(state.read_text())
        os.chdir(folder)
        os.environ.update(variables)


def main(steps):
    namespace = {"__name__": "__main__"}
    sys.path[0] = os.getcwd()
    for note, language, text in json.loads(steps.read_text()):
        if note.startswith("file: "):
            path = Path(note.removeprefix("file: "))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        elif language == "python":
            exec(text, namespace)
        else:
            run_shell(text, int(note == "fails"), steps.with_name("state.json"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
