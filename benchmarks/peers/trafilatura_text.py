"""trafilatura extracts each page's text, at its defaults. Arguments: INPUT OUTPUT.

A line of the input is a page's markup, in JSON. One of the output has its text and the CPU seconds taken.
"""

import json
import sys
import time

import trafilatura

trafilatura.extract("<html><body><p>This pays for the lazy imports.</p></body></html>")
with open(sys.argv[1], "rb") as pages, open(sys.argv[2], "w") as output:
    for markup in map(json.loads, pages):
        start = time.process_time()
        text = trafilatura.extract(markup) or ""
        print(json.dumps({"text": text, "seconds": time.process_time() - start}), file=output)
