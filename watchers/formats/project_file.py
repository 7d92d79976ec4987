"""Reading `.agent-hub/project.yaml`, a project's own settings."""

from pathlib import Path

from pydantic import Field, ValidationError

from agent_hub.daemon.core.errors import HubError, Invalid
from agent_hub.daemon.core.model import Input, explain
from agent_hub.watchers.formats import yaml_text
from agent_hub.watchers.system.files import read_text

_MAX_BYTES = 64 * 1024


class ProjectSettings(Input):
    worktree_setup: str | None = Field(default=None, pattern=r"^[^\x00]*$")


def load_project_settings(checkout: str) -> ProjectSettings:
    path = Path(checkout, ".agent-hub", "project.yaml")
    try:
        document = yaml_text.load(read_text(path, _MAX_BYTES)) or {}
        if isinstance(document, dict):
            document = {str(k).strip().lower().replace("-", "_"): v for k, v in document.items()}
        return ProjectSettings.model_validate(document)
    except (FileNotFoundError, NotADirectoryError):
        return ProjectSettings()
    except OSError as error:
        raise Invalid(f"{path}: {error.strerror}.") from None
    except ValidationError as error:
        raise Invalid(f"{path}: {explain(error)}.") from None
    except HubError as error:
        raise Invalid(f"{path}: {error}.") from None
