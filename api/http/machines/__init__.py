"""The routes of the machines feature, and the way of requests to and from other hubs."""
