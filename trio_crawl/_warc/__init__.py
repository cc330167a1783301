"""Archives in WARC 1.1: what is left out, the records, their file, and the recorder that fills it."""
