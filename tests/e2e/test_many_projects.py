"""Old projects cost no watches, and whatever happens in one is still seen."""

import os
import shutil
import time
from pathlib import Path

from agent_hub.daemon.presence.active_projects import MAX_RECENT
from agent_hub.daemon.presence.loop import MAX_FINISHED
from agent_hub.watchers.transcripts.folders import MAX_CHAT_FOLDERS
from tests.rig.hub import eventually
from tests.rig.stand_ins import user
from tests.rig.transcripts import Script

TASK = "---\nid: TASK-001\ntitle: {}\nstatus: icebox\n---\n"


def watched(hub, part):
    return [folder for folder in hub.get("/api/doctor")["watched"] if part in folder]


def write_task(project, title):
    (folder := Path(project, "docs", "tasks")).mkdir(parents=True, exist_ok=True)
    (folder / "TASK-001-a.md").write_text(TASK.format(title))


def old_chat(hub, number):
    (project := hub.root / "code" / str(number)).mkdir(parents=True)
    key = "".join(c if c.isalnum() else "-" for c in str(project))
    folder = hub.claude_dir / "projects" / key
    script = Script(folder / f"00000000-0000-4000-8000-{number:012}.jsonl", str(project))
    script.turn("hello")
    for path in (script.path, folder):
        os.utime(path, (number + 1, number + 1))
    return script


def test_old_projects_are_not_watched_yet_nothing_in_them_is_missed(unstarted_hub, stand_in):
    hub = unstarted_hub
    chats = [old_chat(hub, number) for number in range(MAX_CHAT_FOLDERS + 10)]
    write_task(chats[0].cwd, "Before")
    hub.start().wait_indexed()
    assert len(watched(hub, "/.claude/projects/")) == MAX_CHAT_FOLDERS
    assert len(watched(hub, "/docs/tasks")) <= MAX_RECENT + 1
    stream = hub.stream()

    def is_indexed(word):
        return word in str(hub.get("/api/search", q=word).get("hits"))

    eventually(lambda: hub.get("/api/board/list", project=chats[0].cwd)["tasks"])
    write_task(chats[0].cwd, "Edited")
    stream.wait("task", lambda task: task["title"] == "Edited")

    # Nothing but the turns of the unwatched folders can find these two.
    boards = set(watched(hub, "/docs/tasks"))
    dormant = next(chat.cwd for chat in chats if f"{chat.cwd}/docs/tasks" not in boards)
    write_task(dormant, "First")
    chats[1].prompt("unannounced")
    stream.wait("board", lambda board: board["project"] == dormant)
    eventually(lambda: is_indexed("unannounced"))

    resumed, started = stand_in(cwd=chats[2].cwd), stand_in(cwd=chats[3].cwd)
    resumed.uuid = chats[2].sdk_uuid
    resumed.status("idle")
    eventually(lambda: watched(hub, f"{chats[2].cwd}/docs/tasks"))
    chats[2].prompt("resumed")
    started.status("busy").append(user("started"))
    eventually(lambda: is_indexed("resumed") and is_indexed("started"))

    resumed.exit()
    started.exit()
    shutil.rmtree(hub.root / "code")
    eventually(lambda: not watched(hub, "/code/"))
    eventually(lambda: len(watched(hub, "/.claude/projects/")) <= MAX_CHAT_FOLDERS + 2)


def test_only_the_newest_finished_sessions_stay_in_memory(hub, stand_in):
    writer, now = stand_in(), time.time()
    writer.record("ses-first", ended_at=now)
    hub.wait_agent(session_id="ses-first", lifecycle="ended")
    for number in range(MAX_FINISHED + 20):
        writer.record(f"ses-{number}", ended_at=now)
    eventually(lambda: len(list((hub.home / "sessions").iterdir())) == MAX_FINISHED)
    listed = [agent["session_id"] for agent in hub.sessions()]
    assert (len(listed), "ses-first" in listed) == (MAX_FINISHED, False)
    assert hub.get("/api/sessions/ses-first")["lifecycle"] == "ended"
