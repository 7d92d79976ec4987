id: coding_os
label: Presence records
# Any agent may write a record, so this is a source of evidence and no agent itself.
agent: false
presence: presence:RecordPresence
