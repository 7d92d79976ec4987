"""GitHub Copilot CLI, as version 1.0.102 keeps its sessions."""
