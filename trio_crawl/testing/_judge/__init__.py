"""The rules of politeness, judged from the servers' log alone.

This code shares nothing with the crawler but the policies that it is held to. It has its own robots.txt
matcher, link reader and search, so that one mistake cannot hide on both sides.
"""
