"""Makes probes and views from what the library and the detector hold."""

import functools
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor

from sqlalchemy import func, select

from vidence.common.errors import Damaged, InvalidInput
from vidence.common.query import vocabulary
from vidence.common.query.kits import visual_parts
from vidence.common.tracks.records import Record
from vidence.gateway.catalog import lookup
from vidence.gateway.catalog.schema import videos
from vidence.gateway.context import Library
from vidence.gateway.matching.probes import Calibration, Probes, example_features, word_features
from vidence.gateway.matching.sharpening import sharpened
from vidence.gateway.matching.views import View

# Of a probe that has both words and examples.
_EXAMPLES_SHARE = 0.3

_fetched = functools.lru_cache(2)(vocabulary.fetch)


def vocabulary_of(library: Library) -> vocabulary.Vocabulary:
    return _fetched(library.detector, library.model().vocabulary)


def calibration_of(library: Library) -> Calibration:
    model = library.model()
    return Calibration.of(model.model, model.logit_scale)


def lift_of(library: Library, confined_to: Mapping[str, str]) -> float:
    """Counts no further than the size at which it is zero."""
    head = library.head()
    key = head.library_id, head.cursor, head.vocabulary, *confined_to.items()
    lift: float | None = library.lifts.get(key)
    if lift is None:
        calibration = calibration_of(library)
        indexed = (videos.c.microshots > 0) & lookup.tagged(confined_to)
        counts = select(videos.c.microshots).where(indexed).limit(calibration.microshots).subquery()
        with library.catalog.reading() as connection:
            lift = calibration.lift(connection.scalar(select(func.sum(counts.c.microshots))) or 0)
        library.lifts.put(key, lift)
    return lift


def probe_of(
    library: Library, text: str, like: Sequence[Record], unlike: Sequence[Record], lift: float
) -> Probes:
    concepts, calibration = vocabulary_of(library), calibration_of(library)
    liked, unliked = ([View.of(record, concepts) for record in records] for records in (like, unlike))
    found = []
    if parts := visual_parts(text):
        embeddings = vocabulary.embed_texts(
            library.detector, library.model().vocabulary, [part for part, _ in parts]
        )
        found.append(word_features(parts, embeddings, concepts).mixed(calibration.words).lifted(lift))
    if liked:
        found.append(example_features(liked, concepts).mixed(calibration.examples))
    if not found:
        raise InvalidInput("The query has no words for anything that can be seen.")
    probe = Probes.joined(found).mixed([1 - _EXAMPLES_SHARE, _EXAMPLES_SHARE] if found[1:] else [1])
    # With positive examples alone, the probe has already learnt all that they say.
    return sharpened(probe, liked, unliked) if unliked or found[1:] else probe


def view_of(library: Library, layers: dict[str, str] | None, concepts: vocabulary.Vocabulary) -> View | None:
    """None if the record has just been deleted or moved to another model, or is damaged."""
    return _view(library.runtime.records.load_all([layers])[0], concepts) if layers else None


def _view(record: Record | Damaged, concepts: vocabulary.Vocabulary) -> View | None:
    if isinstance(record, Damaged) or record.microshots.embeddings.shape[1] != concepts.embeddings.shape[1]:
        return None
    return View.of(record, concepts)


def views_of(library: Library, keys: Collection[int], pool: Executor) -> dict[int, View]:
    with library.catalog.reading() as connection:
        rows = connection.execute(select(videos.c.key, videos.c.record).where(videos.c.key.in_(keys))).all()
    concepts, rows = vocabulary_of(library), [row for row in rows if row.record]
    views = (
        _view(it, concepts) for it in library.runtime.records.load_all([row.record for row in rows], pool)
    )
    return {row.key: view for row, view in zip(rows, views, strict=True) if view}
