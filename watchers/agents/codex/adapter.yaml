id: codex
label: Codex
home: ~/.codex
home_variable: CODEX_HOME
resume: [codex, resume, "{id}"]
transcript: "sessions/*/*/*/rollout-*{id}*"

# No `context_windows`: the window that Codex reports may be a fallback, so there is no percentage.
# No `runtime`: the hub reads Codex's chats, and never starts or continues one.
presence: presence:CodexPresence
chat_provider: provider:CodexChats
integration: integration:Codex
