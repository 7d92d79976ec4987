"""The commands that link this hub to those of other machines."""
