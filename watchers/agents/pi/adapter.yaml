id: pi
label: pi
home: ~/.pi/agent
home_variable: PI_CODING_AGENT_DIR
only_with_home: true
start:
  command: [pi, --session-id, "{id}"]
  model: [--model, "{model}"]
  role: [--append-system-prompt, "{role}"]
  # Without the space, pi would take a prompt that begins with `@` for the name of a file.
  prompt: [--, " {prompt}"]
child_variables: [PI_CODING_AGENT, PI_SESSION_*]
resume: [pi, --session, "{id}"]
transcript: "sessions/*/*_{id}.jsonl"
setup_adds: exact presence, and the means to send, interrupt and stop

presence: presence:PiPresence
chat_provider: chats:PiChats
terminal_control: presence:PluginControl
integration: integration:Pi
