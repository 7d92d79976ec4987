"""One module an area, found by its file name. Each has `tools = Toolset()`."""
