id: diary
label: Diary
home: ~/.diary
only_with_home: true
chat_provider: chats:DiaryChats
presence: presence:DiaryPresence
