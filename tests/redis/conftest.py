"""Real servers on loopback. REDIS_SERVER names another program to test against, such as valkey-server."""

import gc
import os
import socket
import subprocess
import time
import warnings

import needs
import pytest
from cli.conftest import serve, stack, start
from workers import wait_until

__all__ = ["serve", "stack", "start"]

# coredis leaves its in-memory queues open when it fails to connect. They hold no socket.
UNCLOSED_QUEUE = "Unclosed <MemoryObject"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Redis:
    def __init__(self, folder, *options, tls=False, cluster=False):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self._command = [needs.program(os.environ.get("REDIS_SERVER", "redis-server")), "--port", self.port]
        self._command += ["--bind", "127.0.0.1", "--save", "", "--appendonly", "yes", *options]
        if tls:
            self.tls_port = free_port()
            self._command += ["--tls-port", self.tls_port]
        if cluster:
            self.bus_port = free_port()
            self._command += ["--cluster-enabled", "yes", "--cluster-port", self.bus_port]

    def start(self):
        self.process = subprocess.Popen(map(str, self._command), cwd=self.folder, stdout=subprocess.DEVNULL)
        wait_until(lambda: self.ask("PING").startswith(("PONG", "NOAUTH")))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self, after=0, *, keeping_data=True):
        """Without its data, it comes back with only what `SAVE` wrote."""
        self.kill()
        time.sleep(after)
        self._command += [] if keeping_data else ["--appendonly", "no"]
        self.start()

    def ask(self, *words):
        command = [needs.program("redis-cli"), "-h", "127.0.0.1", "-p", self.port, *words]
        return subprocess.run(map(str, command), capture_output=True, text=True, timeout=30).stdout.strip()

    def digest(self):
        """Of all its data. The server must have been started with the debug command enabled."""
        digest = self.ask("DEBUG", "DIGEST")
        assert int(digest, 16)
        return digest


@pytest.fixture(autouse=True, scope="module")
def _collect_coredis_queues():
    yield
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", UNCLOSED_QUEUE)
        gc.collect()


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.filterwarnings(f"ignore:{UNCLOSED_QUEUE}"))


@pytest.fixture
def start_redis(stack, tmp_path_factory):
    def start_redis(*options, **kinds):
        server = Redis(tmp_path_factory.mktemp("redis"), *options, **kinds)
        stack.callback(server.kill)
        server.start()
        return server

    return start_redis


@pytest.fixture
def redis(start_redis):
    return start_redis("--enable-debug-command", "local")


@pytest.fixture
def unused_url():
    with socket.socket() as ours:  # bound, so that nothing else can listen there
        ours.bind(("127.0.0.1", 0))
        yield f"redis://127.0.0.1:{ours.getsockname()[1]}/0"
