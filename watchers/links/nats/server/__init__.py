"""The NATS server of a fleet: its config, its members' credentials, and its process."""
