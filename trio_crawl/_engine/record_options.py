"""Notices that a run's records will have other keys, or other content, than those in its state."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING

from .._tasks import log
from .admit.sites import Sites

if TYPE_CHECKING:
    from .records import RecordShape

_SHAPE = "shape "  # a state stores its note with this prefix, and then a digest of the options
_SAVES_FILES = "saves files"  # and this note, once a run has had `downloads`


def note_shape(
    sites: Sites, shape: RecordShape | None, selections: tuple[object, ...], downloads: bool, items: int
) -> None:
    """`items` is how many the state holds. One of version 1 has no note, and takes this run's."""
    if downloads:
        sites.note(_SAVES_FILES)
    elif sites.has_noted(_SAVES_FILES):
        log.warning(
            "the state was saving files, and --download (downloads=) must be given again. Without it, each "
            "file that this run reaches is marked done and is not saved"
        )
    chosen = shape and (shape.content, shape.main, shape.within, shape.unique, shape.ignores_canonical)
    options = repr((chosen, shape and sorted(shape.keys), sorted(map(repr, selections)), downloads))
    digest, earlier = hashlib.sha256(options.encode()).hexdigest()[:16], sites.noted_as(_SHAPE)
    if not (items and earlier):
        sites.note(_SHAPE + digest)
    elif digest not in earlier:
        log.warning(
            "the state's records were made with other options for their content, fields or files, or with "
            "another choice of a folder as output. They stay as they are; use a new state, or --refresh, "
            "to have all alike"
        )
