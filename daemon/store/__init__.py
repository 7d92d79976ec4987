"""All SQL. `schema/` holds the versions of `hub.db`."""
