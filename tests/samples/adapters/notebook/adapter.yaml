id: notebook
label: Notebook
home: ~/.notebook
chat_provider: chats:NotebookChats
