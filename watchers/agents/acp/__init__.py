"""Hub chats with any agent that speaks the Agent Client Protocol. It is no agent itself."""
