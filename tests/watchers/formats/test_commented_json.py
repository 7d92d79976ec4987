import json
import random
import re

from agent_hub.watchers.formats.commented_json import comments, rewritten, without_comments


def value(chance, depth):
    if depth == 0 or chance.random() < 0.2:
        return chance.choice([2, None, "http://a/*b*/", 'a"//', ", ]"])
    if chance.random() < 0.5:
        return [value(chance, depth - 1) for _ in range(chance.randrange(4))]
    return {key: value(chance, depth - 1) for key in chance.sample("abcd", chance.randrange(4))}


def with_comments(chance, settings):
    gaps = ["", "", " ", "\n  ", ' // "one", }\n', "/* two, ] */"]
    tokens = re.findall(r'"(?:[^"\\]|\\.)*"|\w+|\S', json.dumps(settings))
    return "".join(chance.choice(gaps) + token for token in tokens)


def test_any_change_keeps_every_comment():
    chance = random.Random(13)
    for _ in range(400):
        old, new = ({"a": value(chance, 3), chance.choice("bc"): value(chance, 2)} for _ in "12")
        text = with_comments(chance, old)
        assert json.loads(without_comments(text)) == old
        changed = rewritten(text, new, "  ")
        assert json.loads(without_comments(changed)) == new, text
        assert comments(changed) == comments(text), text


def test_taking_an_entry_out_again_restores_the_layout():
    text = '// Mine.\n{\n\t"a": [1,  2] // Keep.\n}\n'
    added = rewritten(text, {"a": [1, 2], "b": [3]}, "\t")
    assert added == '// Mine.\n{\n\t"a": [1,  2], // Keep.\n\t"b": [\n\t\t3\n\t]\n}\n'
    assert rewritten(added, {"a": [1, 2]}, "\t") == text
    assert rewritten("// Nothing yet.", {"a": 1}, " ") == '// Nothing yet.\n{\n "a": 1\n}\n'
