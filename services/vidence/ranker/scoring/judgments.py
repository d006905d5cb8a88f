"""Holds the scorer to what the user has said of some footage."""

import numpy as np

from vidence.common.similarity import dot
from vidence.common.storage.arrays import Array
from vidence.ranker.scoring.event_model import EventModel
from vidence.ranker.scoring.frames import SLACK_SECONDS, Frames, Runs
from vidence.ranker.scoring.moments import Localiser

# Two frames with this cosine are the same footage, perhaps encoded again.
_SAME_FOOTAGE = 0.95
# Below this, only a video's best frame is compared with rejected footage: the others decide nothing.
_COMPARED_LOG_ODDS = -2
# Accepted footage is at least this clear.
_ACCEPTED_LOG_ODDS = 3


def apply(
    event: EventModel, frames: Frames, runs: Runs, by_frame: Array, by_run: Array
) -> tuple[Array, Array]:
    """Return the (R,) log-odds with accepted footage raised, and whether each run is rejected."""
    keys = frames.segment["keys"][frames.videos]
    log_odds, rejected = by_run.copy(), _copies_of_rejected(event, frames, by_frame)[runs.frames]
    for video in np.flatnonzero(np.isin(keys, event.judged_keys)).tolist():
        place, own = runs.of_video(video)
        judged = event.judged_keys == keys[video]
        for start, end in event.judged_extents_seconds[judged & event.judged_relevant]:
            clear = max(log_odds[place].max(), _ACCEPTED_LOG_ODDS)
            if np.isinf(end):
                log_odds[place] += clear - log_odds[place].max()
            else:
                log_odds[place][_touched(own, start, end)] = clear + 1e-3
        for start, end in event.judged_extents_seconds[judged & ~event.judged_relevant]:
            rejected[place] |= _touched(own, start, end)
            if start == end:
                rejected[place] |= _moment_at(
                    event, Frames(frames.segment, frames.videos[[video]]), own, start
                )
        for start, end in event.judged_extents_seconds[judged & event.judged_relevant]:
            if not np.isinf(end):
                rejected[place] &= ~_touched(own, start, end)
    return log_odds, rejected


def _touched(runs: Runs, start: float, end: float) -> Array:
    """(R,) the runs that a span reaches into, or the one that a time lies in."""
    touched = (runs.starts_seconds < end - SLACK_SECONDS) & (start + SLACK_SECONDS < runs.ends_seconds)
    if not touched.any():
        touched[np.searchsorted(runs.ends_seconds[:-1], start, side="right")] = True
    return np.asarray(touched)


def _moment_at(event: EventModel, frames: Frames, runs: Runs, seconds: float) -> Array:
    """(R,) the runs of the moment that the user saw at this time, since a No to it is a No to all of it."""
    own_frames = frames.runs.frames[
        np.searchsorted(frames.runs.ends_seconds[:-1], runs.starts_seconds, "right")
    ]
    log_odds = frames.log_odds(event.probe_before_feedback[None])[own_frames, 0]
    marked, inside = _touched(runs, seconds, seconds).argmax(), np.zeros(len(log_odds), bool)
    for moment in Localiser(runs, log_odds, inside).moments():
        inside[moment.first : moment.last + 1] = moment.first <= marked <= moment.last
    return inside


def _copies_of_rejected(event: EventModel, frames: Frames, by_frame: Array) -> Array:
    """(N,) the copies of rejected footage, unless accepted footage is nearer still."""
    copies = np.zeros(len(by_frame), bool)
    if len(event.rejected_frames):
        compared = np.flatnonzero(
            by_frame >= np.minimum(frames.best(by_frame), _COMPARED_LOG_ODDS)[frames.owners]
        )
        embeddings = frames.segment["embeddings"][frames.rows[compared]]
        likeness = dot(embeddings, event.rejected_frames).max(axis=1)
        same = np.flatnonzero(likeness >= _SAME_FOOTAGE)
        if len(event.accepted_frames):
            same = same[likeness[same] > dot(embeddings[same], event.accepted_frames).max(axis=1)]
        copies[compared[same]] = True
    return copies
