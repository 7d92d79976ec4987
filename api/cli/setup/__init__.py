"""The commands that install the hub and check the installation."""
