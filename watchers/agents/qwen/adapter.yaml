id: qwen
label: Qwen Code
home: ~/.qwen
home_variable: QWEN_HOME
only_with_home: true
setup_adds: hooks that report its dialogs and interrupts outside tmux too
start:
  command: [qwen, --session-id, "{id}"]
  mcp: ["--mcp-config={mcp}"]
  model: ["--model={model}"]
  role: ["--append-system-prompt={role}"]
  allow_tool: ["--allowed-tools=mcp__agent-hub__{tool}"]
  prompt: ["--prompt-interactive={prompt}"]
  questions:
    Do you trust this folder?: asks whether you trust the folder
acp:
  command: [qwen, --acp]
  model: ["--model={model}"]
  role: ["--append-system-prompt={role}"]
  allow_tool: ["--allowed-tools=mcp__agent-hub__{tool}"]
  # It trusts every folder by default, and its safe mode would also drop the user's own deny rules.
  untrusted:
    refuse_with: [.qwen, .agents, .mcp.json, .lsp.json, .env]
child_variables: [QWEN_CODE, QWEN_CODE_NO_RELAUNCH, QWEN_CODE_PROJECT_DIR, QWEN_CODE_MESSAGING_*]
session_variables: [QWEN_CODE_SESSION_ID]
resume: [qwen, --resume, "{id}"]
transcript: "projects/*/chats/{id}.jsonl"
tools:
  run_shell_command: shell
  edit: edit
  ask_user_question: question
answer_hook: true
worktrees: .qwen/worktrees

presence: presence:QwenPresence
chat_provider: chats:QwenChats
screen: screen:QwenScreen
integration: integration:Qwen
