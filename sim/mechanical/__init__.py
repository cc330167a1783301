"""Faults that nobody chose: every small change to the code that keeps the rules, tried against the tests."""
