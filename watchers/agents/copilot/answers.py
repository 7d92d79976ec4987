"""What the user answered to `ask_user`, whose form is a message and a JSON schema of fields."""

from agent_hub.daemon.history.digest import Answered
from agent_hub.watchers.formats.fields import Json, mapping, string


def answers_in(response: Json) -> list[Answered]:
    """Read the `response` of a `human_response.recorded` record."""
    message = string(response.get("message")) or string(response.get("question")) or ""
    if answer := string(response.get("answer")):
        return [Answered(message, None, answer)]
    fields = mapping(mapping(response.get("requestedSchema")).get("properties"))
    content, answers = mapping(response.get("content")), []
    for key, value in content.items():
        title = string(mapping(fields.get(key)).get("title")) or key
        text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        question = message if message and len(content) == 1 else f"{message} {title}".strip()
        answers.append(Answered(question, title, text))
    return answers
