"""A fixed walk that brings entries to every state, and then tries every offer and reopening on them.

The contract's random walks show that `TRANSITIONS` is wide enough. This shows that it is no wider.
"""

from itertools import count, product

from frontier.contract import BY_DEPTH, FAILURES, OUTSIDE, SETTINGS, Witness, entry, listed

from trio_crawl._attempt import Attempt
from trio_crawl._frontier import states as p
from trio_crawl._frontier.opening import open_frontier
from trio_crawl._frontier.protocol import Batch, Finish, FrontierConfig, Move
from trio_crawl._frontier.sharing import Claim

HOST, LAST_HOST = "a.example", "b.example"
ENDS = ["status:200", *FAILURES, p.SITEMAP, p.UNREAD, p.UNASKED, p.UNTRIED]
ENDS += [p.DISALLOWED, p.PURPOSE, p.HOST_BUDGET, p.LANDED, *OUTSIDE]
# The arguments of `entry`. A depth of 2 is too deep for the first run, and 1 for the last.
OFFERS = [(0, p.QUEUED, 0, "seed"), (1, p.QUEUED), (2, p.QUEUED), (1, p.HOP), (1, p.LANDED)]
OFFERS += [(2, state) for state in (p.NOFOLLOW, *OUTSIDE)]

BY_REOPENING = {
    *product([p.STATUS, p.ERROR, p.UNREAD, p.UNASKED, p.UNTRIED], [p.QUEUED]),
    *product([p.STATUS, p.ERROR, p.UNREAD, p.UNASKED, p.UNTRIED, p.QUEUED, p.LEASED], [p.TOO_DEEP]),
    *product([p.DISALLOWED, p.PURPOSE, p.HOST_BUDGET], [p.TOO_DEEP]),
}


async def tour(state):
    """The transitions that the frontier in `state` makes."""
    witness, urls = Witness(), (f"https://{HOST}/{n}" for n in count())

    async def sync(**fields):
        return await witness.sync(frontier, Batch(**fields, claim=Claim(needs=[HOST, LAST_HOST])))

    async def lease(*urls):
        await sync(offers=[entry(url, 1) for url in urls], wants={HOST: len(urls)})

    before = dict.fromkeys(SETTINGS + BY_DEPTH, "before")
    async with open_frontier(state, FrontierConfig(max_depth=1, settings=before)) as frontier:
        for at_state in (p.LANDED, p.DISALLOWED, p.PURPOSE):
            await lease(page := next(urls))
            hop = entry(next(urls), 1, p.HOP)
            move = Move(page, HOST, Attempt(hop.url, chain=(page,), key=hop.key), True, hop, page)
            await sync(moves=[move], wants={HOST: 1})
            await sync(finishes=[Finish(page, "status:200", hop.key, 1, at_state)])

        ended = {next(urls): pair for pair in product(ENDS, OFFERS)}
        await lease(given_back := next(urls), *ended)
        await sync(finishes=[Finish(url, end, url, 1) for url, (end, _) in ended.items()])
        await sync(moves=[Move(given_back, HOST, None, True)])
        await sync(offers=[entry(url, *offer) for url, (_, offer) in ended.items()])

        offered = {next(urls): pair for pair in product(OFFERS, OFFERS)}
        await sync(offers=[entry(url, *first) for url, (first, _) in offered.items()])
        await sync(offers=[entry(url, *second) for url, (_, second) in offered.items()])
        await sync(offers=[entry(next(urls), 1, only) for only in (p.INVALID, p.PURPOSE)], rescope=[HOST])

        await sync(offers=[listed(overtaken := next(urls))])
        await sync(offers=[entry(overtaken, 1, p.HOP)])

        await witness.sync(frontier, Batch(claim=Claim(retire=True)))
    if not frontier.durable:
        return witness.made

    # A run that dies with a lease, which on Redis is over at once.
    async with open_frontier(state, FrontierConfig(max_depth=1, settings=before, lease=0)) as frontier:
        await sync(offers=[entry(f"https://{LAST_HOST}/", 1)], wants={LAST_HOST: 1})

    after = dict.fromkeys(before, "after")
    async with open_frontier(
        state, FrontierConfig(max_depth=0, settings=after, retry_failed=True)
    ) as frontier:
        await witness.look(frontier, frontier.recovered.states)
        await sync()
    return witness.made
