id: opencode
label: OpenCode
home: ~/.local/share/opencode
home_variable: XDG_DATA_HOME
home_below_variable: opencode
only_with_home: true
start:
  command: [opencode]
  model: ["--model={model}"]
  prompt: ["--prompt={prompt}"]
acp:
  command: [opencode, acp]
  untrusted:
    env: {OPENCODE_DISABLE_PROJECT_CONFIG: "1"}
child_variables: [OPENCODE, OPENCODE_PID]
resume: [opencode, --session, "{id}"]
setup_adds: exact presence, and the means to answer, send, interrupt and stop

presence: presence:OpenCodePresence
chat_provider: chats:OpenCodeChats
terminal_control: presence:PluginControl
dialogs: dialogs:OpenCodeDialogs
integration: integration:OpenCode
