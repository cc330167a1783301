"""Fit the weights of `Page.main` on WCXB's pages, less those held out. It needs numpy and scipy.

Run `python -m benchmarks.fit_content` after a change to the features. The labels are WCXB's: see `wcxb.py`.
"""

import json
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import optimize, sparse, special

from trio_crawl._web import article, tree
from trio_crawl._web.article import boxes, clutter, features

from . import wcxb

LOG_LOSS = 0.1  # beside the F1, it keeps the scores usable as chances
SHRINKAGE = 0.07


def labels(texts, wanted):
    """The share of each text's words that is main content. A word of the label is used only once."""
    left, joined = Counter(wanted), f" {' '.join(wanted)} "
    triples = set(zip(wanted, wanted[1:], wanted[2:], strict=False))
    shares = [0.0] * len(texts)
    for index, words in sorted(enumerate(texts), key=lambda pair: -len(pair[1])):
        if len(words) < 4:
            is_wanted = bool(words) and f" {' '.join(words)} " in joined
        else:
            found = sum(triple in triples for triple in zip(words, words[1:], words[2:], strict=False))
            is_wanted = found > 0.4 * (len(words) - 2)
        if is_wanted:
            used = Counter(words) & left
            left.subtract(used)
            shares[index] = used.total() / len(words)
    return shares


def examples():
    """For each page: its texts' features, their sizes in words, their labels, and the size of its label."""
    for page in wcxb.pages():
        if not page.is_held_out and (original := tree.parse(page.html).select_one("body")):
            body = article.cleaned(original)[0]
            clutter.remove_frame(body)
            described = list(features.describe(boxes.read(body)))
            texts, wanted = [wcxb.words(box.text) for box, _ in described], wcxb.words(page.main_content)
            yield [found for _, found in described], list(map(len, texts)), labels(texts, wanted), len(wanted)


def fit(pages):
    """The weights with the best mean F1, if each text is kept with the chance that its score gives."""
    rows = [found for page in pages for found in page[0]]
    names = sorted({name for found in rows for name in found})
    columns = {name: column for column, name in enumerate(names)}
    cells = [columns[name] for found in rows for name in found]
    matrix = sparse.csr_matrix((np.ones(len(cells)), cells, np.cumsum([0, *map(len, rows)])))
    sizes, shares = (np.concatenate([page[part] for page in pages]) for part in (1, 2))
    wanted = np.array([page[3] + 1 for page in pages])
    page_of = np.repeat(np.arange(len(pages)), [len(page[0]) for page in pages])

    def by_page(values):
        return np.bincount(page_of, values, len(pages))

    importance = LOG_LOSS * 2 * sizes / (wanted + by_page(sizes))[page_of]

    def loss_and_slope(weights):
        scores = matrix @ weights
        chances = special.expit(scores)
        right, both = by_page(chances * sizes * shares), by_page(chances * sizes) + wanted
        loss = importance @ (np.logaddexp(0, scores) - shares * scores) - (2 * right / both).sum()
        f1_slope = 2 * sizes * (shares / both[page_of] - (right / both**2)[page_of]) * chances * (1 - chances)
        slope = matrix.T @ (importance * (chances - shares) - f1_slope)
        return loss + SHRINKAGE * weights @ weights, slope + 2 * SHRINKAGE * weights

    best = optimize.minimize(loss_and_slope, np.zeros(len(names)), jac=True, method="L-BFGS-B")
    return {name: round(float(weight), 2) for name, weight in zip(names, best.x, strict=True)}


if __name__ == "__main__":
    Path(article.__file__).with_name("weights.json").write_text(
        json.dumps(fit(list(examples())), indent=0) + "\n"
    )
