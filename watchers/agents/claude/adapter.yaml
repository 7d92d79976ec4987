id: claude
label: Claude Code
home: ~/.claude
home_variable: CLAUDE_CONFIG_DIR
only_with_home: true
start:
  command: [claude, --session-id, "{id}"]
  mcp: ["--mcp-config={mcp}"]
  model: ["--model={model}"]
  title: ["--name={title}"]
  role: ["--append-system-prompt={role}"]
  allow_tool: ["--allowedTools=mcp__agent-hub__{tool}"]
  prompt: [--, "{prompt}"]
  questions:
    Trust this folder?: asks whether you trust the folder
    Choose the text style: asks its questions for a first run
child_variables:
  - CLAUDECODE
  - CLAUDE_PID
  - CLAUDE_PROJECT_DIR
  - CLAUDE_CODE_CHILD_*
  - CLAUDE_CODE_MESSAGING_*
  - CLAUDE_CODE_SESSION_*
resume: [claude, --resume, "{id}"]
attach: [claude, attach, "{id}"]
transcript: "projects/*/{id}.jsonl"
runtime: runtime:ClaudeRuntime
models:
  - {id: opus, label: Opus}
  - {id: fable, label: Fable}
  - {id: sonnet, label: Sonnet}
  - {id: haiku, label: Haiku}
tools:
  Agent: subagent
  AskUserQuestion: question
  Bash: shell
  Edit: edit
  Glob: search
  Grep: search
  MultiEdit: edit
  NotebookEdit: edit
  Read: read
  Task: subagent
  WebFetch: web
  WebSearch: web
  Write: edit
answer_hook: true
worktrees: .claude/worktrees
process_variables:
  - ANTHROPIC_MODEL*
  - ANTHROPIC_DEFAULT_*
  - CLAUDE_CODE_USE_*
  - CLAUDE_CODE_DISABLE_1M_CONTEXT
  - CLAUDE_CODE_MAX_CONTEXT_TOKENS
mcp_call_key: claudecode/toolUseId

terminal_control: jobs:ClaudeJobs
screen: screen:ClaudeScreen
peer_inbox: peer_inbox:ClaudePeerInbox
presence: presence:ClaudePresence
context_windows: context:ClaudeWindows
chat_provider: chats:ClaudeChats
integration: integration:Claude
transcript_tokens: hook:used_tokens
