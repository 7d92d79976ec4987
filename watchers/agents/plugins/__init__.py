"""The hub's side of a plugin that runs inside an agent. `hooks/plugin_link.ts` is the other."""
