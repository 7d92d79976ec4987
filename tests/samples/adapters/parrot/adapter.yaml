id: parrot
label: Parrot
# It chooses its own id, takes no role, and reports through a presence record.
start:
  command: [parrot]
  prompt: [--, "{prompt}"]
  questions:
    Trust this cage?: asks whether you trust the folder
