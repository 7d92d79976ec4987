"""The changes of a session that changed 1,000 of a repository's 5,000 files."""

import time

import psutil

from tests.bench.measure import median_ms, report, scratch_hub
from tests.rig.repository import Repository
from tests.rig.stand_ins import StandIn

FILES, LINES, TARGET_MS, IDLE_SECONDS = 5000, 200, 1000, 10


def text(number, changed=False):
    word = "changed" if changed else "line"
    return "".join(f"{'line' if n % 50 else word} {n} of {number}\n" for n in range(LINES))


def main():
    with scratch_hub() as hub:
        repo = Repository.create(hub.project, hub.env)
        repo.commit({f"src/{n % 50}/{n}.py": text(n) for n in range(FILES)})
        side = repo.worktree("side")
        side.commit({f"src/{n % 50}/{n}.py": text(n, changed=True) for n in range(400)})
        for n in range(400, 800):
            side.write(f"src/{n % 50}/{n}.py", text(n, changed=True))
        for n in range(200):
            side.write(f"new/{n}.py", text(-n - 1))
        process = StandIn(hub.start(), cwd=side.path).status("idle")
        try:
            session = hub.wait_agent(pid=process.pid)["session_id"]

            def listing():
                assert len(hub.get(f"/api/sessions/{session}/changes")["files"]) == 1000

            def diff():
                assert hub.cli("diff", session).stdout.count("\ndiff --git ") == 1000

            report("The list of 1,000 changed files", median_ms(listing, 7), "ms")
            report("`agent-hub diff` of 1,000 changed files", median_ms(diff, 7), "ms", TARGET_MS)
            daemon = psutil.Process(hub.process.pid)
            before = daemon.cpu_times()
            time.sleep(IDLE_SECONDS)
            spent = sum(daemon.cpu_times()[2:4]) - sum(before[2:4])
            report(f"Processor time of git in {IDLE_SECONDS} idle seconds", spent * 1000, "ms", 0)
        finally:
            process.kill()


if __name__ == "__main__":
    main()
