"""Telling the user, outside the page, that an agent needs them."""
