"""A fleet of hubs over NATS. Nothing imports this package until a hub joins one."""
