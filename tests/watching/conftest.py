from cli.conftest import crawl, serve, stack, start

__all__ = ["crawl", "serve", "stack", "start"]
