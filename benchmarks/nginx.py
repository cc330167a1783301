"""A real nginx of our own, serving a folder on a free loopback port."""

from __future__ import annotations

import ipaddress
import json
import os
import resource
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

_PATIENCE = 10
_ATTEMPTS = 5
_CONNECTIONS = 4096

# Every path is relative to a temporary prefix, and one process does everything as the user who started it.
_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log error.log;
events {{ worker_connections {connections}; }}
http {{
    types {{
        text/html html htm; application/xhtml+xml xhtml; text/css css; text/plain txt; application/xml xml;
        text/javascript js; application/json json; application/pdf pdf; application/gzip gz;
        image/svg+xml svg; image/png png; image/jpeg jpg jpeg; image/gif gif;
    }}
    default_type application/octet-stream;
    log_format hits escape=json '["$request_method","$request_uri","$status","$body_bytes_sent",'
                                '"$server_addr","$http_user_agent","$connection","$msec","$request_time"]';
    access_log access.log hits;
    log_not_found off;
    sendfile on;
    keepalive_requests 1000000;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    {servers}
}}
"""
_SERVER = "server {{ {listen} root site; {robots} {directives}\n}}\n"
_TLS = 'ssl_protocols TLSv1.3; ssl_certificate "{pem}"; ssl_certificate_key "{pem}";'


class NginxError(Exception):
    """nginx is not installed, or did not start."""


@dataclass(frozen=True, slots=True)
class Hit:
    """A line of the access log. Times are wall times, to the millisecond."""

    method: str
    target: str
    status: int
    body_bytes: int
    address: str
    agent: str
    connection: int
    arrived: float
    ended: float


@dataclass(frozen=True, slots=True)
class Server:
    port: int
    _log: Path

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/"

    def log(self) -> list[Hit]:
        """Every request answered so far, in order of ending. Ask while the server is running."""
        # nginx logs just after it answers. Once it has dropped a later connection, it has done so.
        with socket.create_connection(("127.0.0.1", self.port), _PATIENCE) as barrier:
            barrier.shutdown(socket.SHUT_WR)
            barrier.recv(1)
        return [_hit(line) for line in self._log.read_bytes().split(b"\n")[:-1]]


def _hit(line: bytes) -> Hit:
    method, target, status, size, address, agent, connection, ended, took = json.loads(line.decode("latin-1"))
    arrived = round(float(ended) - float(took), 3)
    return Hit(method, target, int(status), int(size), address, agent, int(connection), arrived, float(ended))


def program() -> str:
    if path := shutil.which("nginx", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])):
        return path
    raise NginxError("nginx is not installed (on Debian: apt-get install nginx-light)")


def version() -> str:
    return subprocess.run([program(), "-v"], capture_output=True, text=True).stderr.split("/")[1].split()[0]


@contextmanager
def serve(
    folder: str | Path,
    *,
    robots: str | None = None,
    directives: str = "",
    addresses: Sequence[str] = (),
    certificates: Mapping[Path, Sequence[str]] | None = None,
) -> Iterator[Server]:
    """Serve a folder, with `robots` as its robots.txt if given, and `directives` in the server block.

    It listens on 127.0.0.1, and on the same port of any further loopback `addresses`. Each of
    `certificates`, a file that also holds its key, names yet more, on which it speaks TLS.
    """
    groups: dict[Path | None, Sequence[str]] = {None: ["127.0.0.1", *addresses]}
    groups.update((certificates or {}).items())
    if not all(ipaddress.IPv4Address(address).is_loopback for group in groups.values() for address in group):
        raise NginxError("nginx may listen on loopback only")
    if addresses or certificates:
        _allow_open_files(_CONNECTIONS)
    with tempfile.TemporaryDirectory(prefix="nginx-") as temporary:
        prefix = Path(temporary)
        (prefix / "site").symlink_to(Path(folder).resolve(strict=True))
        (prefix / "robots.txt").write_text(robots or "", encoding="utf-8")
        location = "" if robots is None else "location = /robots.txt { root .; }"
        for _ in range(_ATTEMPTS):  # another program may take the port before nginx does
            port = _free_port()
            servers = "".join(
                _SERVER.format(listen=_listen(group, port, pem), robots=location, directives=directives)
                for pem, group in groups.items()
            )
            config = _CONFIG.format(connections=_CONNECTIONS, servers=servers)
            (prefix / "nginx.conf").write_text(config, encoding="utf-8")
            command = [program(), "-p", f"{prefix}/", "-c", "nginx.conf", "-e", "error.log"]
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
                try:
                    if _has_started(process, prefix):
                        yield Server(port, prefix / "access.log")
                        return
                finally:
                    process.kill()
        last_error = (prefix / "error.log").read_text().strip().rpartition("\n")[2]
        raise NginxError(f"nginx did not start: {last_error}")


def _listen(addresses: Sequence[str], port: int, pem: Path | None) -> str:
    if pem is None:
        return "".join(f"listen {address}:{port};\n" for address in addresses)
    return "".join(f"listen {address}:{port} ssl;\n" for address in addresses) + _TLS.format(pem=pem)


def loopback_addresses(count: int) -> list[str]:
    """Addresses in 127.0.0.0/8, each of which a crawler takes for a host of its own."""
    return [f"127.1.{number // 250}.{number % 250 + 1}" for number in range(count)]


def _allow_open_files(count: int) -> None:
    """nginx inherits our limit, and does not raise it when it runs as one process."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (count, hard))
        except ValueError:
            raise NginxError(f"nginx needs {count} open files, and the hard limit is {hard}") from None


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _has_started(process: subprocess.Popen[bytes], prefix: Path) -> bool:
    deadline = time.monotonic() + _PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        if (prefix / "nginx.pid").exists():  # written once the port is bound
            return True
        time.sleep(0.01)
    return False
