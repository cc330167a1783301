"""Downloads, on the simulated web."""

import gzip
import hashlib
import os
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
import trio

from trio_crawl import (
    Budget,
    CrawlError,
    Http,
    Page,
    Politeness,
    Request,
    Response,
    Retry,
    Spider,
    callback,
    open_client,
    open_crawl,
)
from trio_crawl.testing import Reply, Web, simulate

HOME = "https://a.example/"
URL = HOME + "a.pdf"
PATH = Path("files/a.example/a.pdf")
BODY = bytes(range(200))
OLD, DATE = "Mon, 01 Jan 2024 00:00:00 GMT", "Tue, 02 Jan 2024 00:00:00 GMT"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pdf(body=BODY, status=200, fault=None, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply(body, status=status, fault=fault, headers={"content-type": "application/pdf"} | named)


def rest(start=100, end=200, total=200, body=BODY, **headers):
    return pdf(body[start:end], 206, content_range=f"bytes {start}-{end - 1}/{total}", **headers)


def links(*targets):
    return Reply("".join(f'<a href="{target}">x</a>' for target in targets))


def held(folder="files"):
    """Every file, hidden ones too."""
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def save(*replies, **options):
    run = simulate(Web({URL: list(replies)}), URL, downloads="files", **options)
    run.check()
    return run


def asked(run, header, url=URL):
    return [each.headers.get(header) for each in run.log if each.url == url]


def described(body, path=PATH):
    return {"path": str(path), "size": len(body), "sha256": hashlib.sha256(body).hexdigest()}


class Shop(Spider):
    start_urls = (HOME,)

    def __init__(self, folders=("files",), tells=False, **options):
        self.folders, self.tells, self.options = folders, tells, options

    async def parse(self, page):
        for link in page.links():
            for folder in self.folders:
                yield (
                    download := page.download(
                        link, folder, self.saved if self.tells else None, **self.options
                    )
                )
                yield {"named": str(download.path)}

    @callback
    def saved(self, page):
        file = page.file
        yield {"path": str(file.path), "size": file.size, "sha256": file.sha256, "body": len(page.body)}
        assert file.path.stat().st_size == file.size

    def failed(self, failure):
        yield {"failed": failure.kind, "said": failure.page and failure.page.html}


# page.download


def test_a_path_is_known_at_once_and_begins_with_the_folder_as_given():
    page = Page(HOME + "shop/")
    assert page.download("../a.pdf#page=2", "files").path == PATH
    assert page.download("/a.pdf?utm_source=x", Path("files")).path == PATH
    assert isinstance(page.download("/a.pdf", "files"), Request)
    assert not Path("files").exists()


def test_a_session_is_no_part_of_a_path():
    assert Page(HOME).download("a.pdf;jsessionid=1A2B", "files").path == PATH


def test_requests_for_different_bodies_have_different_paths():
    page = Page(HOME)
    downloads = [
        page.download(url, "files") for url in ("a", "A", "a/", "a?x", f"a?sid={'1' * 32}", "mailto:a")
    ]
    downloads += [page.download("a", "files", params={"y": 1})]
    downloads += [page.download("a", "files", form={"year": year}) for year in (1, 2)]
    assert len({str(each.path).lower() for each in downloads}) == len(downloads)


@pytest.mark.parametrize("bad", [{"render": True}, {"method": "HEAD"}, {"headers": {"Range": "bytes=1-"}}])
def test_a_download_is_of_a_whole_body(bad):
    with pytest.raises(ValueError, match="whole body"):
        Page(HOME).download("a", "files", **bad)


def test_bad_folders_are_named_before_any_request():
    Path("taken").touch()
    with pytest.raises(TypeError, match="into must be"):
        Page(HOME).download("a", print)
    with pytest.raises(ValueError, match="taken is not a folder"):
        simulate(Web({}), HOME, downloads="taken/files")
    with pytest.raises(ValueError, match=r"page\.download"):
        simulate(Web({}), Shop(), downloads="files")


async def test_a_client_refuses_a_download():
    async with open_client(http=Http(transport=Web({}).transport)) as client:
        with pytest.raises(TypeError, match="saves no files"):
            await client.request(Page(HOME).download("a", "files"))


@pytest.mark.parametrize("state", [None, "state"])
def test_a_url_is_fetched_once_for_each_folder(state):
    web = Web({HOME: links("a.pdf", "a.pdf?utm_source=x"), URL + "*": pdf()})
    run = simulate(web, Shop(["files", "./files/", "other"]), state=state)
    assert sum("a.pdf" in each.url for each in run.log) == 2
    assert {Path(item["named"]) for item in run.items} == {*held(), *held("other")}
    assert held() == {PATH: BODY}
    assert not PATH.stat().st_mode & 0o111


def test_a_pending_download_keeps_its_path_and_callback_in_a_state():
    web = Web({HOME: links("a.pdf"), URL: Reply(status=302, headers={"Location": "/b"}), HOME + "b": pdf()})
    simulate(web, Shop(tells=True), state="state", budget=Budget(pages=1))
    assert held() == {}
    assert simulate(web, Shop(tells=True), state="state").items[-1] == described(BODY) | {"body": 0}


def test_downloads_that_redirect_to_one_page_each_get_their_file():
    home = Reply(status=302, headers={"Location": "/"})
    run = simulate(Web({HOME: links("x.txt", "y.txt"), HOME + "*": home}), Shop())
    assert held() == {Path(item["named"]): links("x.txt", "y.txt").body.encode() for item in run.items}
    assert len(held()) == 2


@pytest.mark.parametrize(("outside", "saved"), [(False, 0), (True, 1)])
def test_a_download_keeps_to_the_scope_unless_told(outside, saved):
    web = Web({HOME: links("https://cdn.example/a.pdf"), "https://cdn.example/a.pdf": pdf()})
    run = simulate(web, Shop(outside=outside))
    assert (len(held()), run.report.skipped.get("scope", 0)) == (saved, 1 - saved)


@pytest.mark.parametrize("targets", [("https://cdn.example/a?k=1", "https://cdn.example/b"), ("moves",)])
@pytest.mark.parametrize("outside", [False, True])
def test_a_run_warns_once_of_files_that_the_scope_leaves_out(caplog, targets, outside):
    moves = Reply(status=302, headers={"Location": "https://cdn.example/a"})
    web = Web({HOME: links(*targets), HOME + "moves": moves, "https://cdn.example/*": pdf()})
    simulate(web, Shop(outside=outside))
    told = [message.split()[0] for message in caplog.messages if "outside=True" in message]
    assert (told, len(held())) == (([], len(targets)) if outside else (["https://cdn.example/a"], 0))


@pytest.mark.parametrize(
    ("reply", "kind", "said"),
    [(pdf(b"no such", 404), "status", "no such"), (pdf(status=300), "protocol", None)],
)
def test_an_answer_that_is_no_file_goes_to_failed(reply, kind, said):
    run = simulate(Web({HOME: links("a.pdf"), URL: reply}), Shop(tells=True))
    assert (run.items[-1], held()) == ({"failed": kind, "said": said}, {})


@pytest.mark.parametrize("status", [200, 204])
def test_an_empty_body_is_an_empty_file(status):
    simulate(Web({HOME: links("a.pdf"), URL: pdf(b"", status)}), Shop())
    assert held() == {PATH: b""}


def test_a_login_form_is_not_saved_in_a_files_place():
    class Member(Shop):
        async def setup(self, client):
            assert held() == {}

        def is_logged_out(self, page):
            return page.get("form") is not None

    run = simulate(Web({HOME: links("a.pdf"), URL: [Reply("<form></form>"), pdf()]}), Member(tells=True))
    assert (run.items[1:], held()) == ([described(BODY) | {"body": 0}], {PATH: BODY})


@pytest.mark.parametrize("reply", [pdf(tdm_reservation="1"), Reply('<meta name="robots" content="noai">')])
def test_a_file_that_refuses_the_purpose_is_not_saved(reply):
    web = Web({HOME: links("a.pdf"), URL: reply})
    run = simulate(web, Shop(tells=True), politeness=Politeness(purpose="ai-train"))
    assert (held(), run.report.skipped) == ({}, {"purpose": 1})


# The built-in spider


def test_every_2xx_body_that_is_not_html_is_saved():
    untyped = {"content-type": ""}
    routes = {
        HOME: links("a.pdf", "gone", "page", "data.bin"),
        HOME + "page": Reply("<html><title>Untyped</title>", headers=untyped),
        HOME + "data.bin": Reply(BODY, headers=untyped),
        URL: pdf(),
    }
    run = simulate(Web(routes), HOME, downloads="files", http=Http(max_bytes=150))
    data = PATH.with_name("data.bin")
    assert [(record["title"], record["file"]) for record in run.items] == [
        *[(None, None), (None, described(BODY)), (None, None)],
        *[("Untyped", None), (None, described(BODY, data))],
    ]
    assert held() == {PATH: BODY, data: BODY}


def test_an_attachment_is_saved_whatever_its_type_and_read_only_if_it_is_html():
    sent = {"content_type": "text/html", "content_disposition": 'Attachment; filename="a.pdf"'}
    index = links("a.pdf").body.encode()
    web = Web(
        {HOME + "all.html": pdf(index, **sent | {"content_disposition": "attachment"}), URL: pdf(**sent)}
    )
    run = simulate(web, HOME + "all.html", downloads="files", http=Http(max_bytes=150))
    assert held() == {PATH: BODY, PATH.with_name("all.html"): index}
    assert [record["content_type"] for record in run.items] == ["text/html", "application/octet-stream"]


@pytest.mark.parametrize(
    ("disposition", "is_saved"),
    [
        *[("attachement; filename=a.pdf", True), ("attachment filename=a.pdf", True), ('"attachment"', True)],
        *[("attachment, attachment", True), ("Inline; filename=a.pdf", False), ("filename = a.pdf", False)],
        *[("inline filename=a.pdf", False), ("filename*=UTF-8''a.pdf", False), ("", False)],
    ],
)
def test_any_disposition_but_inline_makes_an_attachment(disposition, is_saved):
    save(pdf(content_type="text/html", content_disposition=disposition))
    assert held() == ({PATH: BODY} if is_saved else {})


@pytest.mark.parametrize(
    ("body", "is_read"),
    [
        (b'<meta charset="utf-8"><a href="a.pdf">', True),
        ('\n<ul><a href="a.pdf">'.encode("utf-16"), True),
        (b'<?xml version="1.0"?><html><a href="a.pdf">', True),
        (b'<?xml version="1.0"?><data><a href="a.pdf"/>', False),
        (b'name,note\nA,<a href="a.pdf">', False),
    ],
)
def test_an_html_attachment_is_read_whatever_its_first_tag(body, is_read):
    web = Web({HOME: pdf(body, content_type="text/html", content_disposition="attachment"), URL: pdf()})
    label = simulate(web, HOME, downloads="files").items[0]["content_type"]
    assert (label, PATH in held()) == ("text/html" if is_read else "application/octet-stream", is_read)


def test_a_file_that_is_too_large_to_read_for_links_is_named(caplog):
    routes = {
        HOME: Reply("<link rel=stylesheet href=s.css><img src=a.pdf><a href=all.html>"),
        HOME + "s.css": pdf(content_type="text/css"),
        HOME + "all.html": pdf(b"<p>" * 50, content_type="text/html", content_disposition="attachment"),
        URL: pdf(),
    }
    simulate(Web(routes), HOME, downloads="files", requisites=True, http=Http(max_bytes=100))
    told = sorted(message.split()[0] for message in caplog.messages if "not read for links" in message)
    assert (told, len(held())) == (["a.example/all.html", "a.example/s.css"], 3)


def test_the_rest_of_an_attachment_is_not_taken_for_a_page():
    headers = {**CUT.headers, "content-type": "text/html", "content-disposition": "attachment"}
    run = save(replace(CUT, headers=headers), rest(content_type="text/html", etag='"1"'))
    assert (asked(run, "range"), held()) == ([None, "bytes=100-"], {PATH: BODY})


@pytest.mark.parametrize(
    ("body", "label", "title"),
    [
        (BODY, "text/html", None),
        (BODY, "application/octet-stream", None),
        (b"<title>A</title>".ljust(200), "text/html", "A"),
        (b"<title>A</title>".ljust(200), "", "A"),
    ],
)
def test_an_attachment_that_was_cut_ends_as_a_whole_one_does(body, label, title):
    cut = pdf(
        body, fault="cut", etag='"1"', content_disposition="attachment; filename=a.xlsx", content_type=label
    )
    run = simulate(Web({HOME + "get.php": [cut, rest(body=body)]}), HOME + "get.php", downloads="files")
    [(path, saved)] = held().items()
    assert (path.suffix, saved, run.items[0]["title"]) == (".xlsx", body, title)


@pytest.mark.parametrize(
    ("target", "headers", "name"),
    [
        ("get.php?id=1", {}, "get.php_id=1~*.pdf"),
        ("a", {}, "a~*.pdf"),
        ("a.bin", {}, "a.bin"),
        ("a.php", {"content_type": "text/plain"}, "a.php"),
        ("a.php", {"content_disposition": 'attachment; filename="../b;c.XLSX"'}, "a.php~*.xlsx"),
        ("a.php", {"content_disposition": "attachment; filename=b.exe"}, "a.php~*.pdf"),
        ("a.php", {"content_disposition": 'attachment; filename="b.txt;c.exe"'}, "a.php~*.pdf"),
        ("a.php", {"content_disposition": "attachment; filename=txt"}, "a.php~*.pdf"),
        ("a.php", {"content_disposition": "attachment; filename='b.odt'; size=1"}, "a.php~*.odt"),
        ("a.php", {"content_disposition": "attachment; filename=b; filename*=UTF-8''b.txt"}, "a.php~*.txt"),
        ("a.php", {"content_disposition": "attachment; filename=b-1.2.tar.gz"}, "a.php~*.tar.gz"),
        ("a", {"content_type": "application/x-gzip"}, "a~*.gz"),
    ],
)
def test_a_file_whose_url_has_no_usable_extension_gets_one(target, headers, name):
    def next_round():
        run = simulate(web, HOME + target, downloads="files", state="state", refresh=True)
        return run.log[-1].headers.get("if-none-match")

    web = Web({HOME + target: pdf(etag='"1"', **headers)})
    assert [next_round(), next_round()] == [None, '"1"']
    [path] = held()
    assert path.match(name)


@pytest.mark.parametrize("query", ["X-Amz-Date={0}&X-Amz-Signature={0}", "id=1&se={0}&sig={0}"])
def test_a_file_behind_a_signed_redirect_has_one_name_in_every_run(query):
    for run in (0, 2):
        moves = {
            HOME + link: Reply(status=302, headers={"Location": f"{URL}?{query.format(run + n)}"})
            for n, link in enumerate("xy")
        }
        simulate(Web({HOME: links("x", "y"), **moves, URL + "*": pdf()}), HOME, downloads="files")
        assert [path.suffix for path in held()] == [".pdf", ".pdf"]


def test_requisites_are_saved_and_a_style_sheet_is_still_read():
    sheet = Reply("a { background: url(a.pdf) }", headers={"content-type": "text/css"})
    web = Web({HOME: Reply('<link rel="stylesheet" href="s.css">'), HOME + "s.css": sheet, URL: pdf()})
    simulate(web, HOME, downloads="files", requisites=True, state="state").check()
    assert held() == {PATH: BODY, PATH.with_name("s.css"): sheet.body.encode()}


def test_a_sitemap_that_is_a_seed_is_saved_and_still_read():
    sitemap = pdf(f"<urlset><url><loc>{URL}</loc></url></urlset>".encode())
    sitemap = replace(sitemap, headers={"content-type": "application/xml"})
    simulate(Web({HOME + "map.xml": sitemap, URL: pdf()}), HOME + "map.xml", downloads="files")
    assert sorted(path.name for path in held()) == ["a.pdf", "map.xml"]


@pytest.mark.parametrize(
    "reply", [pdf(BODY + b"!", etag='"1"'), pdf(gzip.compress(bytes(10**7)), content_encoding="gzip")]
)
def test_a_file_past_the_limit_fails_alone_and_leaves_nothing(reply):
    web = Web({HOME: links("big", "a.pdf"), HOME + "big": reply, URL: pdf()})
    run = simulate(web, HOME, downloads="files", http=Http(max_file_bytes=len(BODY)))
    assert (run.report.errors, held()) == ({"too_large": 1}, {PATH: BODY})


def test_a_coding_is_undone_but_an_archive_is_not_unpacked():
    archive = gzip.compress(BODY)
    sent = {
        "a.pdf": archive,
        "once.tar.gz": archive,
        "twice.tar.gz": gzip.compress(archive),
        "cut": archive[:-9],
    }
    web = Web({HOME + name: pdf(body, content_encoding="gzip") for name, body in sent.items()})
    run = simulate(web, [HOME + name for name in sent], downloads="files")
    saved = {path.name: body for path, body in held().items()}
    assert saved == {"a.pdf": BODY, "once.tar.gz": archive, "twice.tar.gz": archive}
    assert run.report.errors == {"decode": 1}


@pytest.mark.parametrize(
    "label", [{"content_type": "application/gzip"}, {"content_disposition": "attachment; filename=a.tgz"}]
)
def test_an_archive_that_only_its_headers_name_is_not_unpacked(label):
    archive = gzip.compress(BODY)
    simulate(Web({HOME: pdf(archive, content_encoding="gzip", **label)}), HOME, downloads="files")
    assert list(held().values()) == [archive]


# Carrying on

CUT = pdf(fault="cut", etag='"1"')


@pytest.mark.parametrize(
    ("headers", "validator"),
    [
        ({"etag": '"1"'}, '"1"'),
        ({"last_modified": OLD, "date": DATE}, OLD),
        ({"last_modified": OLD}, OLD),
        ({"last_modified": DATE, "date": DATE}, None),
        ({"etag": 'W/"1"', "last_modified": OLD, "date": DATE}, None),
        ({}, None),
    ],
)
def test_only_a_strong_validator_lets_a_file_go_on(headers, validator):
    run = save(pdf(fault="cut", **headers), rest(**headers) if validator else pdf())
    assert asked(run, "if-range") == [None, validator]
    assert (run.items[0]["status"], run.items[0]["file"], held()) == (200, described(BODY), {PATH: BODY})


def test_a_coded_body_starts_again():
    coded = pdf(gzip.compress(BODY), etag='"1"', content_encoding="gzip")
    assert asked(save(replace(coded, fault="cut"), coded), "range") == [None, None]
    assert held() == {PATH: BODY}


def test_a_file_may_come_in_many_ranges_that_name_no_type():
    last = Reply(BODY[170:], status=206, headers={"content-range": "bytes 170-199/*"})
    run = save(CUT, replace(rest(), fault="cut"), rest(150, 170), last)
    assert asked(run, "range") == [None, "bytes=100-", "bytes=150-", "bytes=170-"]
    assert (asked(run, "accept-encoding")[1:], held()) == (["identity"] * 3, {PATH: BODY})


@pytest.mark.parametrize("whole", [pdf(b"new", etag='"2"'), rest(0, 3, 3, b"new")])
def test_a_whole_body_in_place_of_a_range_replaces_what_was_saved(whole):
    assert (save(CUT, whole).items[0]["file"], held()) == (described(b"new"), {PATH: b"new"})


@pytest.mark.parametrize(
    "misfit",
    [
        *(pdf(b"", 416), rest(99), rest(101), rest(total=300), rest(etag='"2"')),
        *(rest(content_encoding="gzip"), pdf(BODY[100:], 206)),
    ],
)
def test_a_range_that_does_not_fit_is_dropped_at_no_cost(misfit):
    run = save(CUT, misfit, pdf(b"new"), retry=Retry(retries=1))
    assert (asked(run, "range"), held()) == ([None, "bytes=100-", None], {PATH: b"new"})


def test_a_whole_file_that_is_labelled_as_a_range_is_not_joined_to_the_part():
    labels = {"content_range": "bytes 50-199/200", "content_length": "200"}
    mislabelled = pdf(BODY, 206, fault="cut", **labels)  # its cut hides that it is too long

    def answer(request):
        start = int(request.headers.get("range", "bytes=0-")[6:-1])
        return {0: pdf(), 50: mislabelled}.get(start) or rest(start)

    save(rest(0, 50, etag='"1"'), retry=Retry(retries=0))
    simulate(Web({URL: answer}), URL, downloads="files")
    assert held() == {PATH: BODY}


def flaky(body, step, heeds_ranges=True):
    """It sends `step` bytes, and is cut."""

    def answer(request):
        start = int(request.headers.get("range", "bytes=0-")[6:-1]) * heeds_ranges
        sent = body[start : start + step]
        is_cut = start + step < len(body)
        named = {"content_range": f"bytes {start}-{len(body) - 1}/{len(body)}"} if start else {}
        status, fault = 206 if start else 200, "cut" if is_cut else None
        return pdf(
            sent * (1 + is_cut), status, fault, etag='"1"', content_length=str(len(body) - start), **named
        )

    return Web({URL: answer})


@pytest.mark.parametrize("state", [None, "state"])
def test_a_file_that_each_try_adds_much_to_outlasts_its_retries(state):
    body = os.urandom(2**20) * 12
    run = simulate(flaky(body, 2**20), URL, downloads="files", retry=Retry(retries=1), state=state)
    run.check()
    assert (run.report.errors, run.report.retries, held() == {PATH: body}) == ({}, 1, True)


@pytest.mark.parametrize(("step", "heeds_ranges"), [(1000, True), (2**21, False)])
def test_a_try_that_adds_little_or_starts_again_costs_a_retry(step, heeds_ranges):
    run = simulate(flaky(bytes(2**23), step, heeds_ranges), URL, downloads="files", retry=Retry(retries=1))
    run.check()
    assert (run.report.errors, len(asked(run, "range"))) == ({"protocol": 1}, 2)


def test_with_no_retries_each_run_asks_once():
    for expected in (None, f"bytes={2**20}-"):
        run = simulate(flaky(bytes(2**23), 2**20), URL, downloads="files", retry=Retry(retries=0))
        assert asked(run, "range") == [expected]


def test_a_range_that_nobody_asked_for_is_no_file():
    assert (save(rest()).report.errors, held()) == ({"protocol": 1}, {})


def test_a_range_is_asked_only_of_the_url_that_sent_the_beginning():
    web = Web(
        {HOME: links("a.pdf"), URL: [CUT, Reply(status=302, headers={"Location": "/b"})], HOME + "b": pdf()}
    )
    assert (asked(simulate(web, Shop()), "range", HOME + "b"), held()) == ([None], {PATH: BODY})


def test_a_later_run_goes_on_with_a_file_that_failed():
    assert save(CUT, retry=Retry(retries=0)).items[0]["file"] is None
    assert not PATH.exists()
    assert (asked(save(rest()), "range"), held()) == (["bytes=100-"], {PATH: BODY})


@pytest.mark.parametrize("is_spider", [False, True])
@pytest.mark.parametrize(
    ("tail", "goes_on"), [("?id=1&sig={}", True), (";jsessionid={}", True), ("?sig=x&id={}", False)]
)
def test_a_later_run_goes_on_under_a_new_signature_or_session(is_spider, tail, goes_on):
    def ranges_asked(number, reply):
        moves = Reply(status=302, headers={"Location": URL + tail.format(number)})
        web = Web({HOME: links("get"), HOME + "get": moves, URL + "*": reply})
        target, options = (Shop(), {}) if is_spider else (HOME, {"downloads": "files"})
        run = simulate(web, target, retry=Retry(retries=0), **options)
        return asked(run, "range", URL + tail.format(number))

    ranges_asked(1, CUT)
    assert ranges_asked(2, rest(etag='"1"') if goes_on else pdf()) == ["bytes=100-" if goes_on else None]
    assert [body for path, body in held().items() if not path.name.startswith(".")] == [BODY]


@pytest.mark.parametrize("is_spider", [False, True])
@pytest.mark.parametrize("tail", ["?token={}&expires=1", ";jsessionid={}"])
@pytest.mark.parametrize(
    ("first", "second"),
    [({"last_modified": OLD}, {"last_modified": OLD}), ({"etag": '"1"'}, {})],
    ids=["a date that both share", "a server that ignores If-Range"],
)
def test_two_files_whose_urls_seem_the_same_are_not_joined(is_spider, tail, first, second):
    def crawl(number, reply):
        moves = Reply(status=302, headers={"Location": URL + tail.format(number)})
        web = Web({HOME: links("get"), HOME + "get": moves, URL + "*": reply})
        target, options = (Shop(), {}) if is_spider else (HOME, {"downloads": "files"})
        simulate(web, target, retry=Retry(retries=number - 1), **options)

    other = BODY[::-1]
    crawl(1, pdf(fault="cut", **first))
    crawl(2, lambda seen: rest(body=other, **second) if "range" in seen.headers else pdf(other, **second))
    assert list(held().values()) == [other]


def test_a_cut_attachment_may_have_a_name_that_is_not_ascii():
    cut = pdf(fault="cut", etag='"1"', content_disposition='attachment; filename="\u20ac\xe9.pdf"')
    assert (asked(save(cut, rest()), "range"), held()) == ([None, "bytes=100-"], {PATH: BODY})


@pytest.mark.parametrize(("suffix", "damage"), [("part", bytes(100)), ("part", BODY[:50]), ("json", b"[[")])
def test_what_a_power_cut_has_damaged_is_fetched_again(suffix, damage):
    save(CUT, retry=Retry(retries=0))
    next(Path("files").glob(f".*.{suffix}")).write_bytes(damage)
    web = Web({URL: lambda request: rest() if "range" in request.headers else pdf()})
    simulate(web, URL, downloads="files", retry=Retry(retries=0))
    assert held() == {PATH: BODY}


@pytest.mark.parametrize("replies", [(CUT, pdf(status=404)), (pdf(fault="cut"),)])
def test_a_part_that_is_of_no_use_is_removed(replies):
    save(*replies, retry=Retry(retries=1))
    assert held() == {}


# What is in the folder


def test_a_later_run_replaces_only_its_own_file():
    save(pdf(b"old"))
    save(pdf(b"new"))
    assert held() == {PATH: b"new"}
    PATH.write_bytes(b"mine")
    [record] = save(pdf(b"newer")).items
    assert (record["error"]["kind"], record["file"], held()) == ("file", None, {PATH: b"mine"})
    assert save(pdf(b"mine")).items[0]["file"] == described(b"mine")


@pytest.mark.parametrize("link", [PATH, PATH.parent])
def test_a_link_in_the_folder_is_not_followed(link):
    Path("elsewhere").mkdir()
    link.parent.mkdir(parents=True)
    link.symlink_to(Path("elsewhere" if link != PATH else "elsewhere/a.pdf").resolve())
    assert (save(pdf()).report.errors, held("elsewhere"), link.is_symlink()) == ({"file": 1}, {}, True)


def test_two_fetches_of_one_file_at_once_do_not_mix():
    web = Web({HOME: links("a.pdf"), URL: [replace(pdf(b"slow"), transfer=5), pdf(b"quick")]})
    run = simulate(web, Shop(["files"] * 2, refetch=True), politeness=Politeness(delay=0, per_host=2))
    assert (run.report.errors, held()) == ({}, {PATH: b"slow"})


def test_a_folder_that_cannot_be_written_ends_the_run_and_the_file_stays_pending():
    Path("files").touch()
    web = Web({HOME: links("a.pdf"), URL: pdf()})
    with pytest.raises(CrawlError, match="cannot write to files"):
        simulate(web, Shop(), state="state")
    os.remove("files")
    assert (simulate(web, Shop(), state="state").report.errors, held()) == ({}, {PATH: BODY})


# Rounds


@pytest.mark.parametrize("target", [lambda: HOME, lambda: Shop(tells=True)], ids=["records", "a spider"])
def test_a_round_fetches_a_file_only_if_it_changed_or_was_deleted(target):
    now = {"body": BODY}

    def answer(request, reply):
        etag = f'"{len(reply.body)}"'
        is_same = request.headers.get("if-none-match") == etag
        return replace(reply, status=304 if is_same else 200, headers={**(reply.headers or {}), "etag": etag})

    web = Web({HOME: lambda r: answer(r, links("a.pdf")), URL: lambda r: answer(r, pdf(now["body"]))})

    def next_round():
        options = {"downloads": "files"} if target() == HOME else {}
        run = simulate(web, target(), state="state", refresh=True, **options)
        return [each.status for each in run.log if each.url == URL], bool(run.items), held()

    assert next_round() == ([200], True, {PATH: BODY})
    assert next_round() == ([304], False, {PATH: BODY})
    PATH.unlink()
    assert next_round() == ([200], False, {PATH: BODY})
    assert next_round() == ([304], False, {PATH: BODY})
    now["body"] = b"new"
    assert next_round() == ([200], True, {PATH: b"new"})


@pytest.mark.parametrize("is_spider", [False, True])
def test_a_round_replaces_a_copy_of_its_file_but_not_an_edited_one(is_spider):
    def next_round(body):
        target, options = (Shop(), {}) if is_spider else (HOME, {"downloads": "files"})
        web = Web({HOME: links("a.pdf"), URL: pdf(body)})
        return simulate(web, target, state="state", refresh=True, **options).report.errors, held()

    next_round(b"old")
    os.utime(PATH, (0, 0))  # as after `cp -r`
    assert next_round(b"new") == ({}, {PATH: b"new"})
    PATH.write_bytes(b"mine")
    assert next_round(b"newer") == ({"file": 1}, {PATH: b"mine"})


def test_a_round_that_is_the_first_to_download_saves_an_unchanged_file():
    web = Web(
        {URL: lambda request: pdf(status=304 if "if-none-match" in request.headers else 200, etag='"1"')}
    )
    for downloads in (None, "other", "files"):
        simulate(web, URL, state="state", refresh=True, downloads=downloads)
    assert held() == {PATH: BODY}


# The cache, middleware and a fetcher


def test_the_cache_keeps_pages_and_stands_in_for_no_file():
    fresh = {"cache-control": "max-age=9999"}
    web = Web({HOME: replace(links("a.pdf"), headers=fresh), URL: pdf(**fresh)})
    for downloads, hits in [("files", 0), (None, 1), ("other", 1)]:
        assert simulate(web, HOME, downloads=downloads, http=Http(cache="cache")).report.cache_hits == hits
    assert list(held("other").values()) == [BODY]


def wrapping(function):
    return [lambda fetch: lambda request: function(fetch, request)]


def test_middleware_may_sign_a_download_ask_twice_and_fetch_a_token():
    async def signed(fetch, request):
        token = (await fetch(Request(HOME + "token"))).body.decode()
        await fetch(request := replace(request, params={"token": token}))
        return await fetch(request)

    web = Web({HOME + "token": pdf(b"sesame"), URL + "?token=sesame": pdf()})
    simulate(web, URL, downloads="files", middleware=wrapping(signed), http=Http(max_bytes=10))
    assert held() == {PATH: BODY}


def test_what_middleware_answers_by_itself_is_saved():
    async def canned(fetch, request):
        return Response(200, {"content-type": "application/pdf"}, BODY)

    simulate(Web({}), URL, downloads="files", middleware=wrapping(canned))
    assert held() == {PATH: BODY}


async def crawl(target=URL, **options):
    options = {"politeness": Politeness(robots=False), "retry": Retry(retries=0)} | options
    async with open_crawl(target, **options) as running:
        return [item async for item in running], running.report


async def test_a_fetchers_body_is_saved_under_the_limit_for_files(autojump_clock):
    async def fetcher(request):
        return Response(200, {"content-type": "application/pdf", "content-encoding": "gzip"}, BODY)

    await crawl(fetcher=fetcher, downloads="files", http=Http(max_bytes=10))
    assert held() == {PATH: BODY}


# Time


class Trickle(httpx.AsyncBaseTransport, httpx.AsyncByteStream):
    """Sends a thousand bytes after each of its gaps."""

    def __init__(self, gaps):
        self.gaps, self.sent_at = gaps, []

    async def handle_async_request(self, request):
        return httpx.Response(200, headers={"content-type": "a/b", "etag": '"1"'}, stream=self)

    async def __aiter__(self):
        for gap in self.gaps:
            await trio.sleep(gap)
            self.sent_at.append(trio.current_time())
            yield bytes(1000)


@pytest.mark.parametrize(("gaps", "errors"), [([9] * 50, {}), ([9, 11], {"timeout": 1})])
async def test_the_timeout_bounds_a_silence(autojump_clock, gaps, errors):
    _, report = await crawl(downloads="files", http=Http(transport=Trickle(gaps), timeout=10))
    assert (report.errors, PATH in held()) == (errors, not errors)


async def test_bandwidth_holds_while_a_file_streams_and_its_waits_are_no_silence(autojump_clock):
    server, politeness = Trickle([0] * 4), Politeness(robots=False, bandwidth=10)
    await crawl(downloads="files", http=Http(transport=server, timeout=10), politeness=politeness)
    assert [round(at, -1) for at in server.sent_at] == [0, 100, 200, 300]
    assert held() == {PATH: bytes(4000)}


async def test_a_crawl_that_stops_leaves_a_long_download_pending_with_its_part(autojump_clock, caplog):
    http = Http(transport=Trickle([1] * 1000), timeout=10)
    _, report = await crawl(downloads="files", http=http, budget=Budget(seconds=20))
    assert (report.stop_reason, report.pending, caplog.messages) == ("max_duration", 1, [])
    assert trio.current_time() < 30
    assert sorted(path.suffix for path in held()) == [".json", ".part"]
