"""Webs that change from night to night, a user who refreshes a crawl of them, and the rules R1 and R2."""
