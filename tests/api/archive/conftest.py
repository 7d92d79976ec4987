from tests.api.history.conftest import found, new_script

__all__ = ["found", "new_script"]
