"""The options of `trio-crawl crawl`. They stand apart so that its help does not load the engine."""

from __future__ import annotations

from argparse import ArgumentParser

from . import options, records, values


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("input").add_argument
    add("urls", nargs="*", metavar="URL", help="where to start; a bare example.com means https")
    add("-i", "--input", action="append", metavar="FILE", help="read URLs from a list or a table; - is stdin")
    add("--sitemaps", action="store_true", help="also crawl what each site's sitemaps list")
    add("--spider", metavar="FILE.py[:Class]", help="run your own spider")
    add("-a", dest="spider_arguments", action="append", metavar="NAME=VALUE", help="a keyword for the spider")
    add = parser.add_argument_group("output").add_argument
    options.add_outputs(add)
    add("--report", type=values.output, metavar="FILE", help="keep a JSON report here")
    add("--timeline", type=values.output, metavar="FILE", help="draw every exchange in this HTML page")
    records.add_options(parser.add_argument_group("content").add_argument)
    add = parser.add_argument_group("files and archives").add_argument
    add("--download", metavar="DIR", help="save each 2xx body that is not HTML in this folder")
    add("--max-file-bytes", type=values.size, metavar="SIZE", help="of a decoded download (4GiB)")
    add("--requisites", action="store_true", help="also fetch each page's images, styles, scripts and fonts")
    add("--warc", metavar="FILE.warc.gz", help="archive every request and response here")
    add = parser.add_argument_group("state").add_argument
    add(
        "--state", metavar="DIR|redis://...", help="keep the crawl here; the same command resumes or joins it"
    )
    add("--retry-failed", action="store_true", help="queue the state's failed pages again")
    add("--refresh", action="store_true", help="crawl the state again, and give what is new, changed or gone")
    add(
        "--trust-lastmod",
        action="store_true",
        help="with --refresh, ask only for what a sitemap says has moved",
    )
    add(
        "--lease", type=values.positive_duration, metavar="TIME", help="a silent worker keeps its hosts (30s)"
    )
    options.add_crawling(parser)
    options.add_permissions(parser)
