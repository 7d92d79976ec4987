id: diary
label: Diary
home: ~/.diary
chat_provider: chats:DiaryChats
