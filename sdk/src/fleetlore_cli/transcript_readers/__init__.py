"""One reader for each tool's transcripts: `recognises(records)`, and `read(records)`."""
