"""The routes of the ledger feature."""
