"""What the seeds have brought into a crawl, which outlives the run."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import field

from ..._fetch.hosts import Hosts
from ..._fetch.trust import Trust
from ..._part import part
from ..._web import urls
from .scope import ScopeFilter, host_of

# A state stores its notes with these prefixes.
_SITE, _SEED_HOST, _STREAMED_ORIGIN = "site ", "seed ", "streamed "
_FOLDER = "folder "  # then a site, a space and a path
# Folders are noted even without `no_parent`, which a later run may have, but then only so many.
_KEEPS_FOLDERS, _LOST_FOLDERS = "folders kept", "folders lost"
_MOST_SPARE_FOLDERS = 1000


@part
class Sites:
    """The only writer of the seeds' sites and folders (P9), origins (P10) and hosts (P11).

    It keeps the scope, the trust and the hosts' pace in step, and leaves a note of each change for the
    next commit, so that later runs and other processes `learn` the same.
    """

    _scope_filter: ScopeFilter
    _trust: Trust
    _hosts: Hosts
    _noted: set[str] = field(default_factory=set)
    _unsaved: list[str] = field(default_factory=list)
    _rescope: list[str] = field(default_factory=list)
    _folders: int = 0

    def trust(self, seed: str) -> None:
        """For this run only, as a login in the URL must not be stored."""
        self._trust.add_seed(seed)

    def before_the_seeds(self) -> AbstractContextManager[None]:
        return self._trust.before_the_seeds()

    def add_seed(self, seed: str, host: str) -> None:
        self.trust(seed)
        self.note(_SEED_HOST + host)

    def add_streamed(self, origin: str) -> None:
        """The next run needs an origin's credentials before `start()` has named it again."""
        self.note(_STREAMED_ORIGIN + origin)

    def join(self, origin: str, host: str) -> None:
        """Take a site into the scope. Its URLs that were set aside are queued."""
        if self._join(site := urls.site(origin, host)):
            self._unsaved.append(_SITE + site)
            self._rescope.append(host_of(site))

    def join_folder(self, origin: str, host: str, folder: str) -> None:
        """Take in the folder where a seed has come to rest. Its URLs that were set aside are queued."""
        if (note := f"{_FOLDER}{urls.site(origin, host)} {folder}") in self._noted:
            return
        if self._scope_filter.folders is None and self._folders >= _MOST_SPARE_FOLDERS:
            self.note(_LOST_FOLDERS)
        else:
            self.note(note)
            self._rescope += self._join_folder(note)

    def begin_state(self) -> None:
        """No seed has come to rest yet, so the state will know the folders of them all."""
        self.note(_KEEPS_FOLDERS)

    def lacks_folders(self) -> bool:
        """Whether the scope needs folders that an earlier run may not have noted."""
        has_all = _KEEPS_FOLDERS in self._noted and _LOST_FOLDERS not in self._noted
        return self._scope_filter.folders is not None and not has_all

    def adopt(self, host: str) -> None:
        """Pace a host as one inside the scope, ahead of any of its sites."""
        self._scope_filter.adopt(host)
        self._hosts.came_inside(host)

    def note(self, note: str) -> None:
        if note not in self._noted:
            self._noted.add(note)
            self._unsaved.append(note)

    def has_noted(self, note: str) -> bool:
        return note in self._noted

    def noted_as(self, prefix: str) -> list[str]:
        return [note.removeprefix(prefix) for note in self._noted if note.startswith(prefix)]

    def take_notes(self) -> tuple[list[str], list[str]]:
        """For a commit: the new notes, and the hosts whose out-of-scope URLs need another look."""
        taken = self._unsaved, self._rescope
        self._unsaved, self._rescope = [], []
        return taken

    def learn(self, notes: Iterable[str], *, rescope: bool) -> bool:
        """Take in what an earlier run or another process noted, and say whether the scope grew."""
        has_grown = False
        for note in notes:
            if note.startswith(_FOLDER) and note not in self._noted:
                self._noted.add(note)
                if hosts := self._join_folder(note):
                    has_grown = True
                    self._rescope += hosts if rescope else ()
            elif not note.startswith(_SITE):
                self._noted.add(note)
                if note.startswith(_SEED_HOST):
                    self._trust.add_host(note.removeprefix(_SEED_HOST))
                elif note.startswith(_STREAMED_ORIGIN):
                    self.trust(note.removeprefix(_STREAMED_ORIGIN) + "/")
            elif self._join(site := note.removeprefix(_SITE)):
                has_grown = True
                if rescope:
                    self._rescope.append(host_of(site))
        return has_grown

    def _join_folder(self, note: str) -> list[str]:
        """The hosts on which that opens more URLs."""
        self._folders += 1
        if (folders := self._scope_filter.folders) is None:
            return []
        site, _, folder = note.removeprefix(_FOLDER).partition(" ")
        folders.add(site, folder)
        return [host := host_of(site), urls.www_twin(host)]

    def _join(self, site: str) -> bool:
        if is_new := self._scope_filter.join(site):
            self._hosts.came_inside(host_of(site))
        return is_new
