"""Forms, and what a browser sends for each. `browser/test_forms.py` holds Chromium to the same table."""

from typing import NamedTuple


class Case(NamedTuple):
    markup: str  # the form is `#f`, and `#go` is pressed if it is there
    target: str
    body: bytes | None = None  # a multipart boundary is written as B
    content_type: str | None = None
    charset: str = "utf-8"

    @property
    def css(self):
        return "#go" if "id=go" in self.markup else "#f"

    @property
    def served(self):
        return f"<!doctype html>{self.markup}".encode(self.charset, "xmlcharrefreplace")

    @property
    def headers(self):
        return {"Content-Type": f"text/html; charset={self.charset}"}


PAGE = "/shop/list?page=2"
URLENCODED = "application/x-www-form-urlencoded"


def post(controls, body, attributes="", content_type=URLENCODED, charset="utf-8"):
    markup = f"<form id=f method=post action=/to {attributes}>{controls}</form>"
    return Case(markup, "/to", body, content_type, charset)


def without_boundary(content_type, body):
    boundary = (content_type or "").partition("boundary=")[2]
    if not boundary:
        return body, content_type
    return body.replace(boundary.encode(), b"B"), content_type.replace(boundary, "B")


CASES = {
    "text": post(
        "<input name=a value='x y&amp;é~*+'><input value=1><input name=b><input type=odd name=a value=2>"
        "<input name=c readonly hidden value=3><output name=d>4</output><object name=e></object>",
        b"a=x+y%26%C3%A9%7E*%2B&b=&a=2&c=3",
    ),
    "cleaned values": post(
        "<input name=a value='1&#10;2'><input type=hidden name=b value='1&#10;2'>"
        "<input type=email name=c value=' a@b '><input type=number name=d value=x>"
        "<input type=date name=e value=2026-02-30><input type=color name=f><input type=range name=g>",
        b"a=12&b=1%0D%0A2&c=a%40b&d=&e=&f=%23000000&g=50",
    ),
    "checkboxes": post(
        "<input type=checkbox name=a><input type=CHECKBOX name=b checked>"
        "<input type=checkbox name=c value='' checked><input type=checkbox name=b value=2 checked=false>",
        b"b=on&c=&b=2",
    ),
    "radios": post(
        "<input type=radio name=a value=1 checked><input type=radio name=a value=2 checked>"
        "<input type=radio name=b value=1><input type=radio name=c checked>",
        b"a=2&c=on",
    ),
    "selects": post(
        "<select name=a><option disabled>0<option> one  two <option>3</select>"
        "<select name=b><option selected>1<option selected value=x>2</select>"
        "<select name=c multiple><option selected>1<option>2<option selected>3</select>"
        "<select name=d multiple><option>1</select><select name=e size=2><option>1</select>"
        "<select name=f></select><select name=g><option selected disabled>1<option>2</select>"
        "<select name=h><optgroup disabled><option>1</optgroup><option>2</select>",
        b"a=one+two&b=x&c=1&c=3&h=2",
    ),
    "textarea": post("<textarea name=a>\n\n1\r\n2&#13;3 <b></textarea>", b"a=%0D%0A1%0D%0A2%0D%0A3+%3Cb%3E"),
    "disabled": post(
        "<input name=a disabled><fieldset disabled><legend><input name=b></legend><input name=c>"
        "<legend><input name=d></legend><fieldset><input name=e></fieldset></fieldset>"
        "<template><input name=f></template><noscript><input name=g></noscript>",
        b"b=&g=",
    ),
    "first button": post(
        "<input type=reset name=r><button type=button name=b></button><button name=s value=1></button>"
        "<input name=a><input type=submit name=t value=2>",
        b"s=1&a=",
    ),
    "chosen button": post("<button name=s value=1></button><input id=go type=submit name=t>", b"t=Submit"),
    "image button": post("<input type=image name=i id=go><input type=image name=j>", b"i.x=0&i.y=0"),
    "button's own settings": Case(
        "<form action=/to><input name=a value=1>"
        "<button id=go formaction=other?k formmethod=POST></button></form>",
        "/shop/other?k",
        b"a=1",
        URLENCODED,
    ),
    "button's own enctype": post(
        "<input name=a value='1 &'><button id=go formenctype=text/plain>", b"a=1 &\r\n", "", "text/plain"
    ),
    "form attribute": Case(
        "<input name=a form=f><form id=f action=/to><input name=b><input name=c form=g><input name=d form=no>"
        "</form><form id=g><input name=e form=f><input name=f></form><input name=g><button id=go form=f>",
        "/to?a=&b=&e=",
    ),
    "form in a table": Case(
        "<table><form id=f action=/to><tr><td><input name=a></td></tr></form><tr><td><input name=b></table>",
        "/to?a=",
    ),
    "form closed early": Case(
        "<div><form id=f action=/to></div><input name=a></form><input name=b>", "/to?a="
    ),
    "nested form": Case(
        "<form id=f action=/to><input name=a><form action=/no><input name=b></form><input name=c></form>",
        "/to?a=&b=",
    ),
    "GET replaces the query": Case(
        "<form id=f method=put action='find?old=1' enctype=text/plain><input name=q value='a b'></form>",
        "/shop/find?q=a+b",
    ),
    "no action ignores base": Case("<base href=/x/><form id=f method=post></form>", PAGE, b"", URLENCODED),
    "action follows base": Case("<base href=/x/><form id=f action=' y '><input name=a></form>", "/x/y?a="),
    "direction": post("<input name=a dirname=d><input name=b dirname=e dir=rtl>", b"a=&d=ltr&b=&e=rtl"),
    "file": post("<input type=file name=a value=x>", b"a=", "enctype=odd"),
    "multipart": post(
        "<input name='a\"&#10;' value=é><textarea name=b>1\n2</textarea><input type=file name=c>",
        b'--B\r\nContent-Disposition: form-data; name="a%22%0D%0A"\r\n\r\n\xc3\xa9\r\n'
        b'--B\r\nContent-Disposition: form-data; name="b"\r\n\r\n1\r\n2\r\n'
        b'--B\r\nContent-Disposition: form-data; name="c"; filename=""\r\n'
        b"Content-Type: application/octet-stream\r\n\r\n\r\n--B--\r\n",
        "enctype=Multipart/Form-Data",
        "multipart/form-data; boundary=B",
    ),
    "page's encoding": post(
        "<input name=a value='é€Ж%41'><input type=hidden name=_charset_>",
        b"a=%E9%80%26%231046%3B%2541&_charset_=windows-1252",
        charset="windows-1252",
    ),
    "accept-charset": post(
        "<input name=a value=日本><input type=hidden name=_charset_>",
        b"a=%93%FA%96%7B&_charset_=Shift_JIS",
        "accept-charset='nonsense sjis utf-8'",
    ),
    "UTF-16 is not sent": post("<input name=a value=é>", b"a=%C3%A9", "accept-charset=utf-16"),
}
