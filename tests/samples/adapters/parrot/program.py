"""An agent for tests. It names its own session, and writes down how it was started.

Files in HOME steer it: with `crash` it exits at once, and with `ask` it first asks for trust.
"""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

home, own_id = Path.home(), str(uuid.uuid4())
if (home / "crash").exists():
    sys.exit("No seeds are left")
if (home / "ask").exists() and input("Trust this cage? ") != "yes":
    sys.exit("Not trusted")
started = {"arguments": sys.argv[1:], "cwd": os.getcwd()}
(home / f"{own_id}.json").write_text(json.dumps(started))
record = ["-", "parrot", f"parrot-{own_id}", str(os.getpid()), "prompt", "-", "", own_id]
subprocess.run(["agent-hub", "presence", "write", *record], check=True)
sys.stdin.read()
