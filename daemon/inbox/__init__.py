"""The requests that agents wait with, and the user's answers to them."""
