"""One module a subcommand, named after it, with a click `command`. Only the one run is loaded."""
