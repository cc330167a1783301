"""A site in which URLs meet every common fate, and what `why` must say of it in any kind of state."""

import contextlib
import io

from servers import CLOSE, HANG, html, redirect, reply
from workers import wait_until

from trio_crawl._cli.main import main


def links(*targets):
    return html("".join(f'<a href="{target}">x</a>' for target in targets))


def why(url, state):
    with contextlib.redirect_stdout(io.StringIO()) as said:
        code = main(["why", url, "--state", str(state)])
    return code, said.getvalue()


def listed(start, state, group):
    done = start("export", "--state", state, "--urls", group).finish()
    assert done.returncode == 0, done.err
    return sorted(done.out.splitlines())


def assert_every_fate_is_told(serve, start, state):
    onward = "/private", "/drafts/1", "/gone", "/cut", "/to-gone", "/to-cut", "/a[1]*?utm_source=x&q=1", "/é"
    site = serve(
        {
            "/robots.txt": reply("User-agent: *\nDisallow: /private"),
            "/": html('<a href="/old">x</a><a href="/ad" rel=nofollow>x</a><img src="/logo.png">'),
            "/old": redirect("/older"),
            "/older": redirect("/new/"),
            "/new/": links(*onward, "/far", "/to-exit", "https://out.example/"),
            "/far": redirect("/step"),
            "/step": redirect("/end"),
            "/end": html(""),
            "/to-exit": redirect("/exit"),
            "/exit": redirect("https://out.example/"),
            "/to-gone": redirect("/lost"),
            "/to-cut": redirect("/cut-too"),
            "/cut": CLOSE,
            "/cut-too": CLOSE,
            "/a[1]*": html(""),
            "/%C3%A9": html(""),
            "/logo.png": reply("png"),
        }
    )
    options = "--delay=0", "--retries=0", "--requisites", "--exclude=/drafts/", "--state", state
    assert start("crawl", site.url("/"), *options).finish().returncode == 0
    requests, home = len(site.log), site.origin
    trail = f"linked from {home}/new/\n  redirected from {home}/old\n  linked from {home}/, a seed\n"
    for path, code, *phrases in [
        ("/", 0, "fetched: the server answered 200 OK", "it is a seed"),
        ("/old", 0, f"after it redirected to {home}/new/"),
        ("/older", 0, "redirected in turn"),
        ("/new/#top", 0, "200 OK", f"redirected from {home}/old"),
        ("/logo.png", 0, "as a requisite", f"needed by {home}/, a seed"),
        ("/a[1]*?q=1", 0, trail),
        ("/é", 0, trail),
        ("/private", 1, "skipped: robots.txt", "what to do", trail),
        ("/drafts/1", 1, "(excluded)", trail),
        ("/ad", 1, "--ignore-nofollow"),
        ("/gone", 1, "failed: the server answered 404", trail),
        ("/lost", 1, "404", f"redirected from {home}/to-gone"),
        ("/cut", 1, "failed:", "--retry-failed"),
        ("/cut-too", 1, "unknown:"),
        ("/step", 0, f"fetched: a redirect led to it from {home}/far, and it redirected in turn"),
        ("/exit", 0, f"fetched: a redirect led to it from {home}/to-exit,"),
        ("/new", 1, "not seen", f"does have {home}/new/"),
        ("/a[1]*?q=2", 1, "not seen", f"does have {home}/a[1]*?"),
    ]:
        got, answer = why(home + path, state)
        assert (got, [phrase for phrase in phrases if phrase not in answer]) == (code, []), answer
        assert answer.count("\nhttp") == 0, answer  # one answer each
    assert why(home.removeprefix("http://"), state)[0] == 0
    assert "--allow-domain" in why(" OUT.example ", state)[1]
    assert listed(start, state, "failed") == [home + p for p in ("/cut", "/gone", "/to-cut", "/to-gone")]
    skipped = [home + path for path in ("/ad", "/drafts/1", "/private")]
    assert listed(start, state, "skipped") == [*skipped, "https://out.example/"]
    assert listed(start, state, "pending") == []
    assert len(site.log) == requests


def assert_a_running_crawl_is_told(serve, start, state):
    site = serve({"/": links("/moved"), "/moved": redirect("/slow"), "/slow": HANG})
    process = start("crawl", site.url("/"), "--delay=0", "--state", state)
    wait_until(lambda: "/slow" in site.targets)
    assert listed(start, state, "pending") == [site.url("/moved")]
    assert why(site.url("/"), state)[0] == 0
    code, answer = why(site.url("/slow"), state)
    assert code == 1
    assert f"pending: {site.url('/moved')} has redirected to it" in answer
    assert process.poll() is None


def assert_the_released_state_is_told(state):
    for url, code, phrase in [
        ("a.example/listed", 0, "listed in https://a.example/map.xml"),
        ("a.example/bug", 1, "(callback)"),
        ("a.example/deep", 1, "linked from https://a.example/one"),
        ("b.example/buy", 1, "(by PUT)\n  pending"),
        ("b.example/new", 1, "pending: https://a.example/old has redirected to it"),
        ("c.example/9", 1, "--max-pages-per-host"),
        ("c.example/sitemap.xml", 1, "among the sitemaps of https://c.example/"),
    ]:
        got, answer = why(url, state)
        assert (got, phrase in answer) == (code, True), answer
