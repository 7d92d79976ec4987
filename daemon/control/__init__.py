"""Running agents in the user's name: the runtime port, runs and roles."""
