id: claude
label: Claude Code
home: ~/.claude
home_variable: CLAUDE_CONFIG_DIR
resume: [claude, --resume, "{id}"]
attach: [claude, attach, "{id}"]
transcript: "projects/*/{id}.jsonl"
runtime: runtime:ClaudeRuntime
models:
  - {id: opus, label: Opus}
  - {id: fable, label: Fable}
  - {id: sonnet, label: Sonnet}
  - {id: haiku, label: Haiku}

presence: presence:ClaudePresence
context_windows: context:ClaudeWindows
chat_provider: chats:ClaudeChats
integration: integration:Claude
