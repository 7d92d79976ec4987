import gzip
import json
import os

from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.trace.model import RawTrace
from agent_hub.watchers.formats.coding_os import traces
from agent_hub.watchers.formats.coding_os.traces import read_events, trace_files


def line(number, **fields):
    return json.dumps({"ts": number, "kind": "note", "span_id": f"s{number}", **fields}) + "\n"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    data = text if isinstance(text, bytes) else text.encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def test_all_files_of_a_session_are_read_in_order_and_once(tmp_path):
    hub, project = tmp_path / "hub", tmp_path / "project"
    write(project / "traces/ses-a.20260102T000000.jsonl", line(2))
    write(project / "traces/ses-a.20260102T000000.jsonl.gz", line(2))
    write(project / "traces/ses-a.20260101T000000.jsonl.gz", line(1))
    write(hub / "sessions/ses-a/trace.jsonl", line(3))
    write(hub / "traces/uuid.jsonl", line(4))
    write(hub / "traces/ses-ab.jsonl", line(8))
    write(hub / "trace.jsonl", line(9))
    log = read_events(trace_files([hub, project, tmp_path / "gone"], ["ses-a", "uuid", ".."]))
    assert ([event["ts"] for event in log.lines], log.notes) == ([1, 2, 3, 4], [])


def test_bad_lines_lose_nothing_around_them(tmp_path):
    deep = '{"a":' * 300 + "1" + "}" * 300
    huge = line(5, data="x" * traces.MAX_EVENT_BYTES)
    text = f'\ufeff{line(1)}oops\r\n\n{deep}\n{huge}{{"kind":"\\udcb2"}}\n{line(2)}{{"ts":'
    log = read_events([write(tmp_path / "a.jsonl", text)])
    assert log.lines == [
        json.loads(line(1)),
        {"raw": "oops"},
        {"raw": deep},
        {"kind": "\ufffd"},
        json.loads(line(2)),
    ]
    assert log.notes == ["a.jsonl has an event of over 1 MiB, which is left out."]
    assert len(read_events([write(tmp_path / "b.jsonl", line(1).strip())]).lines) == 1


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    os.mkfifo(tmp_path / "pipe.jsonl")
    (tmp_path / "cut.jsonl.gz").write_bytes(gzip.compress(line(1).encode())[:-12])
    good = write(tmp_path / "good.jsonl", line(2))
    log = read_events([tmp_path / "cut.jsonl.gz", tmp_path / "pipe.jsonl", good])
    assert [event["ts"] for event in log.lines] == [2]
    assert sorted(note.split()[0] for note in log.notes) == ["cut.jsonl.gz", "pipe.jsonl"]


def test_only_the_newest_events_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(traces, "MAX_LOG_BYTES", 3 * len(line(1)))
    for name in ("old.jsonl", "old.jsonl.gz"):
        old = write(tmp_path / name, line(1) + line(2) + line(3))
        log = read_events([old, write(tmp_path / "new.jsonl", line(4) + line(5))])
        assert [event["ts"] for event in log.lines] == ([4, 5] if ".gz" in name else [3, 4, 5])
        assert "Only the newest" in log.notes[0]


@given(st.lists(st.binary(max_size=20) | st.sampled_from([b"\n", b'{"span_id":[1],"ts":NaN}\n'])))
def test_any_bytes_can_be_served(tmp_path, chunks):
    log = read_events([write(tmp_path / "a.jsonl", b"".join(chunks) + b"\n" + line(1).encode())])
    served = RawTrace(session_id="s", events=log.lines, total=0).model_dump_json()
    assert json.loads(served)["events"][-1]["ts"] == 1
