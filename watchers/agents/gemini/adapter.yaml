id: gemini
label: Gemini CLI
home: ~/.gemini
home_variable: GEMINI_CLI_HOME
home_below_variable: .gemini
only_with_home: true
setup_adds: hooks that name each session's process, and report its dialogs outside tmux too
start:
  command: [gemini, --session-id, "{id}"]
  model: ["--model={model}"]
  prompt: ["--prompt-interactive={prompt}"]
  questions:
    Do you trust the files in this folder?: asks whether you trust the folder
    How would you like to authenticate: asks you to sign in
acp:
  command: [gemini, --acp]
  model: ["--model={model}"]
  allow_tool: ["--allowed-tools=mcp_agent-hub_{tool}"]
  trusted:
    env: {GEMINI_CLI_TRUST_WORKSPACE: "true"}
  untrusted:
    env: {GEMINI_RESTRICTED_MODE: "true"}
child_variables: [GEMINI_CLI, GEMINI_CLI_NO_RELAUNCH, GEMINI_SESSION_ID, GEMINI_PROJECT_DIR]
resume: [gemini, --resume, "{id}"]
tools:
  run_shell_command: shell
  replace: edit
worktrees: .gemini/worktrees

presence: presence:GeminiPresence
chat_provider: chats:GeminiChats
screen: screen:GeminiScreen
integration: integration:Gemini
