"""A spider logs in to a real Django admin, whose CSRF check is at its strictest over HTTPS."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import trustme

pytestmark = pytest.mark.slow

ROWS = 60
SPIDER = """
import os, signal, sqlite3
from trio_crawl import Spider, callback

ADMIN = os.environ["ADMIN"]

class Groups(Spider):
    start_urls = [f"{ADMIN}/auth/group/"]
    rows = 0

    async def setup(self, client):
        form = await client.get(f"{ADMIN}/login/")
        fields = {"username": "ann", "password": os.environ["PASSWORD"]}
        assert (await client.request(form.submit("#login-form", fields))).status != 403

    def is_logged_out(self, page):
        return bool(page.select("#login-form"))

    async def parse(self, page):
        for link in page.links("#result_list"):
            yield page.follow(link.partition("?")[0], self.group)
        for link in page.links(".paginator"):
            yield page.follow(link)

    @callback
    async def group(self, page):
        self.rows += 1
        if self.rows == 12:  # every session lapses
            with sqlite3.connect("site.db") as site:
                site.execute("update django_session set expire_date = '2000-01-01 00:00:00'")
        if self.rows == int(os.environ["KILL_AT"]):
            os.kill(os.getpid(), signal.SIGKILL)
        yield {"name": page.get("#id_name", "value")}
"""


@pytest.fixture
def admin(stack, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    command = [sys.executable, Path(__file__).with_name("django_admin.py"), tmp_path, str(ROWS)]
    log = stack.enter_context((tmp_path / "site.log").open("w"))
    site = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True))
    stack.callback(site.kill)
    port = site.stdout.readline().strip()
    assert port, (tmp_path / "site.log").read_text()
    return f"https://127.0.0.1:{port}/admin"


def test_every_row_comes_once_through_lapses_a_kill_and_a_wrong_password(admin, crawl, tmp_path):
    (tmp_path / "groups.py").write_text(SPIDER)

    def run(password, kill_at=0):
        own = {
            "ADMIN": admin,
            "PASSWORD": password,
            "KILL_AT": str(kill_at),
            "SSL_CERT_FILE": "authority.pem",
        }
        words = "--spider=groups.py --state=state -o rows.jsonl --per-host=4 --ignore-nofollow"
        return crawl(*words.split(), env=os.environ | own | {"SSL_CERT_FILE": "authority.pem"})

    def logins():
        with closing(sqlite3.connect(tmp_path / "site.db")) as site:
            return site.execute("select count(*) from django_session").fetchone()[0]

    killed = run("right", kill_at=30)
    assert (killed.returncode, logins()) == (-signal.SIGKILL, 2), killed.err

    refused = run("wrong")
    assert (refused.returncode, logins()) == (3, 2), refused.err
    assert "running setup again did not help" in refused.err
    assert "Traceback" not in refused.err

    done = run("right")
    assert done.returncode == 0, done.err
    names = [json.loads(line)["name"] for line in (tmp_path / "rows.jsonl").read_text().splitlines()]
    assert sorted(names, key=str) == sorted(f"row {number}" for number in range(ROWS))
