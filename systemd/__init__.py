"""The templates of the user service."""
