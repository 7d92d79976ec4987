id: diary
label: Diary
home: ~/.diary
chat_provider: chats:DiaryChats
presence: presence:DiaryPresence
