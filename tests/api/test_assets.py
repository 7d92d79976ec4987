import subprocess
from pathlib import Path

import pytest

from agent_hub import ui
from agent_hub.api import assets

PROGRAM = {
    "app.js": """import "./deep/effect.js";
import {
  twice,
  Box as Crate,
} from "./deep/sums.js";
import * as log from "./log.js";
const name = "the entry's own";
log.said.push(name, twice(4), new Crate().size, kind(), typeof hidden);
function kind() { return typeof log.later; }
console.log(JSON.stringify(log.said));
""",
    "log.js": 'export const said = ["log"];\nexport async function later() {}\n// no line end',
    "deep/effect.js": 'import { said } from "../log.js";\nsaid.push("effect", typeof name);\n',
    "deep/sums.js": """\ufeffimport { said } from "../log.js";\r
const hidden = 2;\r
said.push(`sums, which says export const x`, String(this));\r
export function twice(n) { return hidden * n; }\r
export class Box { size = 3; }\r
""",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder / next(iter(files))


def test_joined_modules_do_what_they_do_apart(tmp_path):
    entry = write(tmp_path, PROGRAM | {"package.json": '{"type": "module"}'})
    (tmp_path / "joined.js").write_text(assets.joined(entry))
    apart, joined = (
        subprocess.check_output(["node", tmp_path / name], text=True)
        for name in ("app.js", "joined.js")
    )
    assert apart.startswith('["log","effect","undefined","sums')
    assert joined == apart


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("export let changing = 1;", "export let changing"),
        ("export default 1;", "export default"),
        ('export { a } from "./app.js";', "export { a }"),
        ('import thing from "./app.js";', "import thing"),
        ('import "./app.js";', "imports itself, through part.js"),
    ],
)
def test_what_would_run_otherwise_when_joined_is_refused(tmp_path, line, cause):
    entry = write(tmp_path, {"app.js": 'import "./part.js";', "part.js": line})
    with pytest.raises(ValueError, match=cause):
        assets.joined(entry)


def test_an_edit_of_an_import_shows_at_once(tmp_path):
    entry = write(tmp_path, {"all.css": '@import "a.css";\nb {}', "a.css": "a {}"})
    before = assets.asset(entry)
    (tmp_path / "a.css").write_text("abbr {}")
    after = assets.asset(entry)
    assert (before.body, after.body) == (b"a {}\nb {}", b"abbr {}\nb {}")
    assert before.version != after.version


def test_the_entries_hold_every_file_of_the_page_and_are_sent_once(hub):
    answers = {name: hub.request("GET", f"/static/{name}") for name in assets.ENTRIES}
    served = b"".join(answer.body for answer in answers.values()).decode()
    for path in Path(ui.__file__).parent.rglob("*"):
        if path.suffix in (".js", ".css") and path.name not in ("early.js", "page.css"):
            assert path.read_text().partition("\n")[0] in served, path
    for name, answer in answers.items():
        known = {"If-None-Match": answer.headers["ETag"]}
        assert hub.request("GET", f"/static/{name}", headers=known).status == 304
