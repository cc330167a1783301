"""The manuals' pages, for the slow reference parsers."""

import re

# Most of the tags in a manual, and none of them a link or an anchor.
STYLING = re.compile(r'</?(?:span|code|em)(?: class="[\w -]*")?>')


def markup_of(file):
    return STYLING.sub("", file.read_text("utf-8"))
