"""A tool call of the protocol, as a request in the inbox and as blocks of a chat."""

from agent_hub.watchers.sdk import (
    Ask,
    Choice,
    Decision,
    Edit,
    Json,
    Need,
    QuestionKind,
    ToolCall,
    ToolCategory,
    mapping,
    mappings,
    one_line,
    string,
)

_CATEGORIES = {
    "read": ToolCategory.READ,
    "edit": ToolCategory.EDIT,
    "delete": ToolCategory.EDIT,
    "move": ToolCategory.EDIT,
    "search": ToolCategory.SEARCH,
    "execute": ToolCategory.SHELL,
    "fetch": ToolCategory.WEB,
}


def block_of(call: Json) -> ToolCall:
    arguments, title = mapping(call.get("rawInput")), string(call.get("title")) or ""
    paths = (string(location.get("path")) for location in mappings(call.get("locations")))
    return ToolCall(
        id=call["toolCallId"],
        name=string(call.get("name")) or string(call.get("kind")) or "tool",
        input=arguments or {"title": title},
        category=_CATEGORIES.get(call.get("kind", ""), ToolCategory.OTHER),
        # Some agents put the model's own description in the title, so the command goes first.
        summary=one_line(string(arguments.get("command")) or title),
        path=next(paths, None),
        edits=[
            Edit(path=part.get("path"), old=part.get("oldText"), new=part.get("newText"))
            for part in mappings(call.get("content"))
            if part.get("type") == "diff"
        ],
    )


def text_of(call: Json) -> str:
    texts = (mapping(part.get("content")).get("text") for part in mappings(call.get("content")))
    return "\n".join(filter(None, map(string, texts)))


def need_of(call: Json, options: list[Json]) -> Need | None:
    """Describe a permission request. None means that the agent offers no way to allow it."""
    block, once = block_of(call), _of_kind(options, "allow_once")
    always = _of_kind(options, "allow_always")
    if not once and not always:
        return None
    shown = block.input
    if not mapping(call.get("rawInput")):  # then all that tells the call is around it
        changes = [edit.model_dump(exclude_none=True) for edit in block.edits]
        extra = {"input": call.get("rawInput"), "details": text_of(call), "changes": changes}
        shown = shown | {key: value for key, value in extra.items() if value}
    need = Need(tool_name=block.name, tool_input=shown, summary=block.summary)
    if len(once) == 1:
        return need.model_copy(update={"always": always[0]["name"] if always else None})
    # A plain "allow" would have to guess between several options, or grant more than once.
    choices = [Choice(label=label) for label in _choices(options)]
    ask = Ask(question=block.summary or "How shall it go on?", choices=choices, free_text=False)
    return need.model_copy(update={"kind": QuestionKind.QUESTION, "asks": [ask]})


def option_for(decision: Decision, options: list[Json]) -> str | None:
    """Give the id of the option that says what the user decided, and never one that says more."""
    if not decision.allow:
        fitting = _of_kind(options, "reject_once")
    elif decision.answers:
        fitting = [_choices(options)[picked[0]] for picked in decision.answers.values()]
    else:
        fitting = _of_kind(options, "allow_always" if decision.always else "allow_once")
    return fitting[0]["optionId"] if fitting else None


def _of_kind(options: list[Json], kind: str) -> list[Json]:
    return [option for option in options if option["kind"] == kind]


def _choices(options: list[Json]) -> dict[str, Json]:
    once = {option["name"]: option for option in _of_kind(options, "allow_once")}
    return once | {f"{each['name']} (always)": each for each in _of_kind(options, "allow_always")}
