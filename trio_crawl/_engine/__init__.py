"""The crawl itself: the scheduler, its tasks and the public entry points."""
