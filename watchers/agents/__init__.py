"""One folder for each agent. Nothing outside an agent's folder knows that agent."""
