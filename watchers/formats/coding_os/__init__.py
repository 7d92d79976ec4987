"""The file formats of coding-os, in which any agent can report itself."""
