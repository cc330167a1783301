"""Faults in the transport, which only the worlds with byte streams can show."""

from .planting import HTTP, mutant

TRANSPORT, POOL, WIRE, CHUNKED = (
    f"_fetch/net/{name}.py" for name in ("transport", "pool", "wire", "chunked")
)
SEND = "DirectTransport.send"

# fmt: off
MUTANTS = [
    mutant("W1", "the transport sends again at once when a kept-alive connection drops",
           (TRANSPORT, SEND, "raise ClosedWhileIdle('a kept-alive connection was closed') from error",
            "request.reconnect = True; return await self.send(request)")),
    mutant("W1", "the transport looks the name up again, past the guard",
           (TRANSPORT, "DirectTransport._open", "request.addresses", "None")),
    mutant("W2", "a cut body is taken as whole",
           (WIRE, "ResponseReader._end_of_stream",
            "raise BrokenAnswer('the connection was closed before the end of the body')", "pass")),
    mutant("W2", "the start of a body is lost if it comes with the head",
           (TRANSPORT, SEND, "return Reply(reader.status, reader.headers, body)",
            "reader.chunks.clear(); ...")),
    mutant("W2", "an interim answer is taken for the last",
           (WIRE, "ResponseReader._feed_head", "line[2] >= b'200'", "True")),
    mutant("W3", "the pool is keyed without the port",
           (TRANSPORT, SEND, "(self, request.origin)", "(self, parse_origin(request.origin)[:2])")),
    mutant("W3", "the pool is keyed without the host",
           (TRANSPORT, SEND, "(self, request.origin)", "(self, parse_origin(request.origin)[::2])")),
    mutant("W4", "a connection is reused after an unread body",
           (TRANSPORT, "Body.aclose", "self._reader.complete", "True")),
    mutant("W4", "Connection: close is not heeded",
           (WIRE, "ResponseReader.on_headers_complete", "self._parser.should_keep_alive()", "True")),
    mutant("W4", "an idle connection is not looked at before it is reused",
           (POOL, "Pool.take", "connection.is_quiet()", "True")),
    mutant("W4", "bytes after the last chunk are overlooked",
           (CHUNKED, "ChunkedBody.feed", "size - at", "0")),
    mutant("W5", "no connection is kept after a chunked answer",
           (WIRE, "ResponseReader._parse_chunks", "body.feed(data, self.chunks)", "... or True")),
    mutant("W6", "the pool is not closed",
           (HTTP, "HttpNetwork.aclose", "await self._direct.aclose()", "pass")),
    mutant("W6", "a connection is left open when its answer never comes",
           (TRANSPORT, "Body.aclose", "connection.close()", "self._reader.status and connection.close()")),
]
# fmt: on
