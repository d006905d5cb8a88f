"""Keeps one shard's index up with the gateway's change log."""

import hashlib
import logging
import shutil
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from vidence.common.errors import Damaged, NotReady, Unavailable, VidenceError
from vidence.common.index import columns, compaction
from vidence.common.index.checkpoints import Checkpoints, layout_of
from vidence.common.index.successor import Successor
from vidence.common.index.view import View
from vidence.common.runtime import metrics
from vidence.common.runtime.context import Runtime
from vidence.common.storage.arrays import Array
from vidence.common.tracks.registry import TRACKS, track_versions
from vidence.internal.v1.feed_pb2 import Entry, PullRequest, PullResponse, ReportDamageRequest, Scope
from vidence.internal.v1.feed_pb2_grpc import FeedServiceStub

_CHECKPOINT_SECONDS = 10
_COMPACTION_SECONDS = 5
_PREVIOUS_SECONDS = 60
_LEAVING_SECONDS = 5
# These get what `neighbours.nearest` needs to stay quick in a large library.
_NEIGHBOUR_COLUMNS = ["embeddings", *(it.sound_column for it in TRACKS.values() if it.sound_column)]

log = logging.getLogger(__name__)


def tie_break_of(video_id: str) -> int:
    """Equal scores are ordered by the id, which neither the order of indexing nor a file's name affects."""
    return int.from_bytes(hashlib.sha256(video_id.encode()).digest()[:7])


def followed_shard(runtime: Runtime, service: str) -> "Shard":
    """Call this once the gateway can be reached. The services of one process get the same shard."""
    if runtime.shard not in runtime.shards:
        runtime.shards[runtime.shard] = Shard(runtime, service)
        runtime.shards[runtime.shard].follow()
    shard: Shard = runtime.shards[runtime.shard]
    return shard


class Shard:
    def __init__(self, runtime: Runtime, name: str) -> None:
        """`name` is the service's. Whatever it is, the processes of one machine share a shard's files."""
        self._runtime = runtime
        self._name = name
        self._position = (runtime.shard, runtime.settings.shards)
        self._feed = runtime.peers.replicas("gateway", FeedServiceStub)
        folder = runtime.settings.library / "indexes" / f"ranker-{runtime.shard}"
        _remove_surplus(folder.parent, "ranker", runtime.settings.shards)
        _remove_surplus(folder.parent, "microshot", shards=0)  # version 0.1.0 kept a second copy
        versions = [columns.VERSION, *track_versions("ranker"), *track_versions("microshot")]
        layout = layout_of(versions, self._position, _NEIGHBOUR_COLUMNS)
        self._checkpoints = Checkpoints(folder, layout)
        self._successor = Successor(folder.with_name(f"{folder.name}-next"), layout)
        self._next_library_id: str | None = None  # unknown until the first pull
        # For the searches that were running when the library changed its id, and until when.
        self._previous, self._previous_until = View(), 0.0
        self._view = self._checkpoints.load()
        self._built_from = 0  # the index cannot hold a video that was deleted before this change
        self._saved_cursor, self._saved_at = self._view.cursor, time.monotonic()
        self._updating, self._advancing = threading.Lock(), threading.Lock()
        self.caught_up = threading.Event()

    def follow(self) -> None:
        self._runtime.repeat_every(f"{self._name} index", self._catch_up, seconds=2, on_change=True)
        self._runtime.repeat(f"{self._name} compaction", self._compact)
        if self._runtime.embedded:
            self._runtime.on_stop.callback(self._catch_up_before_leaving)
        self._runtime.on_close.callback(self._save_if_possible, leaving=True)
        self._runtime.readiness.append(self.caught_up.is_set)

    def view(self, scope: Scope) -> View:
        """Return the index with every change that the query must see."""
        if (scope.shard, scope.shards) != self._position:
            number, count = self._position
            raise NotReady(
                f"The gateway takes this {self._name} for shard {scope.shard} of {scope.shards}, "
                f"but it was started as shard {number} of {count}."
            )
        # In a cluster, a shard that is still building its index declines, so that another replica is asked.
        while (view := self._covering(scope)) is None:
            if not (self._runtime.all_in_one or self.caught_up.is_set()):
                raise Unavailable(f"{self._name.capitalize()} shard {scope.shard} is still catching up.")
            with self._updating:
                if not self._covering(scope) and self._pull() and not self._covering(scope):
                    raise Unavailable(f"The {self._name} follows another library than this gateway.")
        return view

    def has_rows(self, column: str) -> bool:
        return any(len(segment[column]) for segment in self._view.segments)

    def _covering(self, scope: Scope) -> View | None:
        view, previous = self._view, self._previous
        if view.library_id == scope.library_id:
            return view if view.cursor >= scope.cursor else None
        return previous if previous.library_id == scope.library_id and previous.cursor else None

    def _catch_up(self) -> None:
        busy = True
        while busy and not self._runtime.stopping.is_set():
            with self._updating:
                busy = not self._pull()
            if time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS:
                self._save_if_possible()
            if not busy:
                self.caught_up.set()
                busy = self._follow_reindex()

    def _follow_reindex(self) -> bool:
        """Build the next index while a reindex runs, and say whether there may be more to do."""
        if time.monotonic() > self._previous_until:
            self._previous = View()
        if self._next_library_id:
            return self._advance_successor()
        self._discard_spent_successor()
        return False

    def _discard_spent_successor(self) -> None:
        if self._next_library_id == "" and self._successor.exists:
            self._save_if_possible()
            self._successor.discard()

    def _advance_successor(self) -> bool:
        with self._advancing:
            return self._successor.advance(
                self._next_library_id or "",
                lambda view: self._applied(view, self._page(view, view.library_id)),
            )

    def _catch_up_before_leaving(self) -> None:
        """Apply the last changes, so that a command that removes a video erases it from the index too."""
        deadline = time.monotonic() + _LEAVING_SECONDS
        with suppress(VidenceError, OSError), self._updating:
            while not self._pull() and time.monotonic() < deadline:
                pass
            while self._next_library_id and self._advance_successor() and time.monotonic() < deadline:
                pass

    def _pull(self) -> bool:
        """Apply one page of changes, and say whether it was the last."""
        view, page = self._view, self._page(self._view)
        self._next_library_id = page.next_library_id
        if page.library_id != view.library_id:
            self._previous, self._previous_until = view, time.monotonic() + _PREVIOUS_SECONDS
            saved = self._checkpoints.load()  # another process may have changed over already
            self._view = (
                saved if saved.library_id == page.library_id else self._successor.view(page.library_id)
            )
            # Even an empty index must replace the old one.
            self._saved_cursor = -1 if view.segments or saved.segments else 0
            return False
        if not view.cursor:
            self._built_from = page.head
        if view.cursor > page.head or page.forgotten_cursor > max(view.cursor, self._built_from):
            self._checkpoints.discard()
            self._view, self._saved_cursor = View(page.library_id), 0
            return False
        self._view = self._applied(view, page)
        metrics.INDEX_LAG.labels(self._name).set(page.head - page.cursor)
        return page.cursor >= page.head

    def _page(self, view: View, library_id: str = "") -> PullResponse:
        shard, shards = self._position
        request = PullRequest(cursor=view.cursor, shard=shard, shards=shards, library_id=library_id)
        return self._feed.call(lambda stub: stub.Pull, request)

    def _applied(self, view: View, page: PullResponse) -> View:
        if page.cursor == view.cursor or page.library_id != view.library_id:
            return view
        keys = np.array([entry.video_key for entry in page.entries], np.int64)
        present = {stamp for it in view.segments for stamp in it["stamps"][it.locate(keys)].tolist()}
        changed = [entry for entry in page.entries if _stamp(entry) not in present]
        videos = [rows for entry in changed if (rows := self._rows(entry))]
        return view.updated(page.cursor, [entry.video_key for entry in changed], videos)

    def _rows(self, entry: Entry) -> dict[str, Array] | None:
        if not entry.record.layers:
            return None
        try:
            record = self._runtime.records.load(entry.record.layers)
        except Damaged as error:
            self._report_damage(entry, dict.fromkeys(entry.record.layers, str(error)))
            return None
        if record.damage:
            self._report_damage(entry, record.damage)
        return {
            "stamps": np.array([_stamp(entry, without=record.damage)]),
            "keys": np.array([entry.video_key]),
            "tie_breaks": np.array([tie_break_of(entry.video_id)]),
            **columns.columns(record),
        }

    def _report_damage(self, entry: Entry, damage: Mapping[str, str]) -> None:
        log.warning("the record of %s is damaged: %s", entry.video_id, " ".join(set(damage.values())))
        layers = {name: entry.record.layers[name] for name in damage}
        report = ReportDamageRequest(video_key=entry.video_key, layers=layers)
        self._feed.call(lambda stub: stub.ReportDamage, report)

    def _compact(self) -> None:
        # Waiting first spares a command that is over in a moment.
        if self._runtime.stopping.wait(_COMPACTION_SECONDS):
            return
        self._checkpoints.erase_deleted(self._view)
        if not compaction.due(self._view.segments):
            return
        with self._checkpoints.workshop() as workshop:
            if workshop is None:
                return
            with self._checkpoints.lock, self._updating:
                # Another process may have done the work already.
                self._view = self._checkpoints.save(self._view)
            if segments := compaction.due(self._view.segments):
                compacted = compaction.compact(segments, _NEIGHBOUR_COLUMNS, workshop, self._check_running)
                with self._checkpoints.lock, self._updating:
                    self._view = self._checkpoints.save(self._view, compacted)

    def _check_running(self) -> None:
        if self._runtime.stopping.is_set():
            raise Unavailable(f"The {self._name} is stopping.")

    def _save(self) -> None:
        self._saved_at = time.monotonic()
        if self._view.cursor > self._saved_cursor:
            # In this order, so that a process which hangs with the folder's lock holds up no query here.
            with self._checkpoints.lock, self._updating:
                self._view = self._checkpoints.save(self._view)
                self._saved_cursor = self._view.cursor

    def _save_if_possible(self, *, leaving: bool = False) -> None:
        """An index can always be rebuilt, so a full disk must not turn a search that worked into an error."""
        try:
            if leaving:
                self._discard_spent_successor()
            self._save()
            if leaving:
                self._successor.save()
                self._checkpoints.erase_deleted(self._view)
        except OSError as error:
            log.warning("The %s index could not be saved: %s.", self._name, error.strerror)
            self._checkpoints.discard_if_it_holds_more(self._view)


def _stamp(entry: Entry, without: Collection[str] = ()) -> int:
    """Rows with the same stamp are the same rows, whichever process made them."""
    layers = sorted(layer for layer in entry.record.layers.items() if layer[0] not in without)
    return int.from_bytes(hashlib.sha256(repr((entry.video_key, layers)).encode()).digest()[:8], signed=True)


def _remove_surplus(indexes: Path, name: str, shards: int) -> None:
    """Nothing keeps the folders of shards that no longer exist up to date, so removed videos would stay."""
    for folder in indexes.glob(f"{name}-[0-9]*"):
        number = folder.name.split("-")[1]
        if number.isdecimal() and int(number) >= shards:
            shutil.rmtree(folder, ignore_errors=True)
