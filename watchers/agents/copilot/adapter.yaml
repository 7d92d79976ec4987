id: copilot
label: Copilot CLI
home: ~/.copilot
home_variable: COPILOT_HOME
only_with_home: true
start:
  command: [copilot, "--session-id={id}"]
  mcp: ["--additional-mcp-config={mcp}"]
  model: ["--model={model}"]
  allow_tool: ["--allow-tool=agent-hub({tool})"]
  prompt: ["--interactive={prompt}"]
  questions:
    Confirm folder trust: asks whether you trust the folder
acp:
  command: [copilot, --acp]
  mcp: ["--additional-mcp-config={mcp}"]
  model: ["--model={model}"]
  allow_tool: ["--allow-tool=agent-hub({tool})"]
  untrusted:
    refuse_with:
      - .github/hooks
      - .github/copilot
      - .github/extensions
      - .github/mcp.json
      - .github/lsp.json
      - .mcp.json
      - .vscode/mcp.json
      - .claude/settings.json
      - .claude/settings.local.json
child_variables: [COPILOT_CLI, COPILOT_CLI_BINARY_VERSION, COPILOT_CLI_RESOLVED_*, COPILOT_LOADER_PID]
resume: [copilot, "--resume={id}"]
transcript: "session-state/{id}/events.jsonl"
answer_hook: true
# After `/new`, one process holds several sessions.
session_variables: [COPILOT_AGENT_SESSION_ID]

presence: presence:CopilotPresence
chat_provider: chats:CopilotChats
screen: screen:CopilotScreen
integration: integration:Copilot
