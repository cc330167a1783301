"""Sites that real generators build from `generators/` show exactly the faults that were planted there."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import needs
import pytest
import trio

from benchmarks import nginx
from trio_crawl import Politeness
from trio_crawl.check import check_links

NPM_INSTALL = ["install", "--no-audit", "--no-fund", "--ignore-scripts", "--no-package-lock"]
PLANTED = {
    "mkdocs": ["gone.png", "gone/", "guide/boiling/#no-heading", "old/#not-moved"],
    "sphinx": ["gone.html", "gone.png", "guide/boiling.html#no-heading"],
    "hugo": ["gone.png", "gone/", "guide/boiling/#no-heading", "old/#not-moved"],
    "vitepress": ["gone", "gone.png", "guide/boiling#no-heading"],
}


def build(generator, source, url, output):
    environment = os.environ | {"SITE_URL": url}
    run = partial(subprocess.run, cwd=source, env=environment, check=True)
    match generator:
        case "mkdocs":
            run([sys.executable, "-m", needs.module("mkdocs"), "build", "--site-dir", output])
        case "sphinx":
            run([sys.executable, "-m", needs.module("sphinx"), ".", output])
        case "hugo":
            run([needs.program("hugo"), "--baseURL", url, "--destination", output])
        case "vitepress":
            run([needs.program("npm"), *NPM_INSTALL])
            run([needs.program("npm"), "run", "build", "--", "--outDir", output])


@pytest.mark.slow
@pytest.mark.parametrize("generator", PLANTED)
def test_the_planted_faults_and_no_others_as_a_folder_and_over_http(generator, tmp_path):
    needs.program("nginx")
    source = shutil.copytree(Path(__file__).parent / "generators" / generator, tmp_path / "source")
    (root := tmp_path / "www").mkdir()
    clean_urls = generator == "vitepress"
    directives = "try_files $uri $uri.html $uri/ =404;" if clean_urls else ""
    check = partial(check_links, external=False, politeness=Politeness(delay=0, per_host=4))
    with nginx.serve(root, directives=directives) as server:
        url = f"{server.url}kettles/"
        build(generator, source, url, root / "kettles")
        reports = {
            "folder": trio.run(partial(check, root / "kettles", base_url=url, clean_urls=clean_urls)),
            "http": trio.run(check, url),
        }
    for way, report in reports.items():
        assert [finding.url.removeprefix(url) for finding in report.broken] == PLANTED[generator], way
        assert (report.unchecked, report.complete) == ([], True), way
