id: scribe
label: Scribe
acp:
  command: [./agent.py]
