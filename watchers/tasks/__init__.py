"""Task files and the board's config, in the formats that coding-os uses too."""
