"""`python -m agent_hub.api` is `agent-hub`, for those who know the interpreter and not the PATH."""

from agent_hub.api.cli.main import main

main()
