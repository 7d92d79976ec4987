"""Who edited and committed what, in a checkout that several agents share.

An *edit* is a session's last change to a file. It is *pending* while the file differs from HEAD
and no commit has taken the file in since. A *collision* is a file with pending edits by two or
more live sessions.
"""
