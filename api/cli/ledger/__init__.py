"""The commands of the ledger feature."""
