"""A simulated web on a fake clock, and the rules of politeness to judge any code against it."""

from ._check import Violation, check
from ._log import Exchange
from ._simulate import Run, simulate
from ._web import Reply, Web

__all__ = ["Exchange", "Reply", "Run", "Violation", "Web", "check", "simulate"]
