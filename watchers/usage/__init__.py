"""The price list, and the files in which agents leave their limits."""
