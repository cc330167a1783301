"""What a run asks of its frontier."""

from __future__ import annotations

import hashlib

from ..._api.options import CrawlOptions
from ..._api.spider import Spider
from ..._frontier.protocol import BUILT_IN, FrontierConfig
from ..._frontier.states import (
    DISALLOWED,
    EXCLUDED,
    HOST_BUDGET,
    NOFOLLOW,
    OUT_OF_SCOPE,
    PURPOSE,
    QUEUED,
    TOO_DEEP,
    UNASKED,
    UNTRIED,
)
from ..._policy import Scope, user_agents
from ..._web.agents import agent_token


def frontier_config(options: CrawlOptions, scope: Scope, spider: Spider | None) -> FrontierConfig:
    policies = {"": options.politeness, **options.politeness.hosts}
    outside = options.politeness.outside
    robots = (
        sorted({agent_token(agent) for agent in user_agents(options.http)}),
        sorted(name for name, policy in policies.items() if not policy.robots),
    )
    purposes = sorted((name, policy.purpose) for name, policy in policies.items())
    domains = sorted(scope.domains)
    # What each verdict depends on. When that changes between runs, its URLs are judged again.
    # A state stores a digest of each value's repr, so none may change its form.
    grounds = {
        OUT_OF_SCOPE: (domains, "no_parent") if scope.no_parent else domains,
        EXCLUDED: (scope.include, scope.exclude),
        TOO_DEEP: scope.max_depth,
        QUEUED: scope.max_depth,
        HOST_BUDGET: options.budget.pages_per_host,
        UNTRIED: options.budget.pages_per_host,
        UNASKED: options.budget.pages,
        NOFOLLOW: options.politeness.nofollow,
        DISALLOWED: robots,
        PURPOSE: (robots, purposes, outside and (outside.purpose, outside.robots)),
    }
    return FrontierConfig(
        max_depth=scope.max_depth,
        max_pages=options.budget.pages,
        max_items=options.budget.items,
        spider=BUILT_IN if spider is None else type(spider).__name__,
        settings={
            state: hashlib.sha256(repr(value).encode()).hexdigest()[:16] for state, value in grounds.items()
        },
        retry_failed=options.retry_failed,
        lease=options.lease,
        wall_clock=options.wall_clock,
    )
