import click


@click.command()
@click.option("--project", type=click.Path(exists=True, file_okay=False), help="Pin the project.")
@click.option("--tools", default="", metavar="GLOB,…", help="Offer only these tools.")
@click.option("--session", metavar="ID", help="Credit every change to this session.")
def command(project: str | None, tools: str, session: str | None) -> None:
    """Serve the hub's tools to an agent, as an MCP server on stdin and stdout."""
    # Imported here, so that `agent-hub --help` does not load the MCP SDK.
    import asyncio

    from agent_hub.api.mcp.server import serve

    patterns = [pattern.strip() for pattern in tools.split(",") if pattern.strip()]
    asyncio.run(serve(patterns, project, session))
