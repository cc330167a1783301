"""The network: HTTP/1.1, connections, TLS, DNS and proxies. Only the gate calls it."""
