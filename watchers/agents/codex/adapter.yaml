id: codex
label: Codex
home: ~/.codex
home_variable: CODEX_HOME
only_with_home: true
# The `session_maker` makes the thread, as Codex takes no id for a new one.
start:
  command: [codex, resume, "{id}"]
  model: ["--model={model}"]
  prompt: [--, "{prompt}"]
  questions:
    Trust this folder?: asks whether you trust the folder
    Hooks need review: asks whether you trust its hooks
resume: [codex, resume, "{id}"]
transcript: "sessions/*/*/*/rollout-*{id}*"
tools:
  Bash: shell
  request_user_input: question
# A subagent has a thread of its own, but is no session: the second names the one that it works for.
session_variables: [CODEX_THREAD_ID, CODEX_SESSION_ID]
mcp_session_keys: [threadId, sessionId]

# No `context_windows`: the window that Codex reports may be a fallback, so there is no percentage.
presence: presence:CodexPresence
chat_provider: provider:CodexChats
runtime: runtime:CodexRuntime
terminal_control: terminal:CodexControl
screen: screen:CodexScreen
dialogs: dialogs:CodexDialogs
session_maker: new_thread:CodexThreadMaker
integration: integration:Codex
