"""Pairing devices, and what a paired one may do."""
