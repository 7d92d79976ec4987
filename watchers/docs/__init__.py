"""A project's Markdown files: finding them, cutting them at their headings, and searching them."""
