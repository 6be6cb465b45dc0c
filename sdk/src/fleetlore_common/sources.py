"""The files that a server ingests."""

MAX_BYTES = 3 * 1024 * 1024
SUFFIXES = {".md", ".markdown", ".html", ".htm", ".csv", ".tsv", ".txt"}
SUFFIXES |= {".pdf", ".docx", ".xlsx", ".pptx"}
