"""What starts an agent in a terminal: its command, its window and the project's set-up."""
