"""The archive on disk: compressed copies of transcripts, which outlive the agents' own."""
