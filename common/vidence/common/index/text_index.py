"""Tantivy's index of a compacted segment's letters, which names the videos that may hold a phrase.

It lists the runs of three letters in each passage, so it needs no spaces, and an error costs only a few.
Tantivy cannot be made to overwrite a deleted document, so the index is in blocks, each quick to redo.
"""

import math
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vidence.common.storage.arrays import Array

if TYPE_CHECKING:  # slow to import, and a small library has no use for it
    import tantivy

_GRAM = 3
_PASSAGE_LETTERS, _OVERLAP_LETTERS = 200, 50
_BLOCK_BYTES = 16 * 2**20
# A passage must have this share of a phrase's rarest grams: one asked for outright, and a plain query.
_GRAMS, _SHARE = 8, {True: 0.35, False: 0.6}
_MAX_PASSAGES = 50_000


class TextIndex:
    def __init__(self, folder: Path) -> None:
        import tantivy

        self._blocks = []
        for block in sorted(it for it in folder.iterdir() if it.name.isdecimal()):
            index = tantivy.Index.open(str(block))
            index.config_reader("manual")
            self._blocks.append((index.schema, index.searcher()))

    def videos(self, letters: str, wanted: Array, count: int, lenient: bool) -> Array:
        """About `count` of the wanted videos, those with most of the letters in one passage first."""
        if not letters:
            return np.zeros(0, np.int64)
        limit = min(math.ceil(2 * count * len(wanted) / np.count_nonzero(wanted)), _MAX_PASSAGES)
        query, scores, videos = self._query(letters, lenient), [], []
        for _, searcher in self._blocks:
            if hits := searcher.search(query, limit, count=False).hits:
                scores += [score for score, _ in hits]
                videos += searcher.fast_field_values("video", [address for _, address in hits])
        best = np.array(videos, np.int64)[np.argsort(scores)[::-1]]
        return np.array(list(dict.fromkeys(best[wanted[best]].tolist()))[:count], np.int64)

    def _query(self, letters: str, lenient: bool) -> "tantivy.Query":
        from tantivy import Occur, Query

        schema, searcher = self._blocks[0]
        if len(letters) < _GRAM:
            return Query.regex_query(schema, "letters", f"{letters}.+")
        grams = {letters[at : at + _GRAM] for at in range(len(letters) - _GRAM + 1)}
        rarest = sorted(grams, key=lambda it: (searcher.doc_freq("letters", it), it))[:_GRAMS]
        terms = [
            (Occur.Should, Query.term_query(schema, "letters", it, index_option="basic")) for it in rarest
        ]
        return Query.boolean_query(terms, math.ceil(_SHARE[lenient] * len(terms)))


def write_text_index(
    folder: Path, letters: Array, offsets: Array, between_steps: Callable[[], None] = lambda: None
) -> None:
    """`offsets` says where each video's letters begin."""
    for block in np.unique(offsets[:-1] // _BLOCK_BYTES).tolist():
        between_steps()
        _write_block(folder, block, _passages(block, letters, offsets))


def write_text_index_without(videos: Array, folder: Path, letters: Array, offsets: Array) -> None:
    """Write the blocks of some videos again. The letters of those that were erased before are zeros."""
    had_letters, gone = videos[offsets[videos] < offsets[videos + 1]], set(videos.tolist())
    for block in np.unique(offsets[had_letters] // _BLOCK_BYTES).tolist():
        kept = (it for it in _passages(block, letters, offsets) if it[0] not in gone)
        try:
            _write_block(folder, block, kept)
        except OSError:
            return  # the whole index has gone instead, and the segment is scanned


def _write_block(folder: Path, block: int, passages: Iterator[tuple[int, str]]) -> None:
    import tantivy

    builder, partial = tantivy.SchemaBuilder(), folder / "partial"
    builder.add_text_field("letters", tokenizer_name="grams", index_option="basic")
    builder.add_unsigned_field("video", fast=True)
    shutil.rmtree(partial, ignore_errors=True)
    try:
        partial.mkdir(parents=True)
        index = tantivy.Index(builder.build(), str(partial))
        index.register_tokenizer(
            "grams", tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.ngram(_GRAM, _GRAM)).build()
        )
        writer = index.writer(64 * 2**20, 1)
        for video, passage in passages:
            document = tantivy.Document(letters=passage)
            document.add_unsigned("video", video)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
    except (OSError, ValueError) as error:  # the second is how Tantivy reports a full disk
        shutil.rmtree(folder, ignore_errors=True)
        raise OSError(None, str(error)) from None
    shutil.rmtree(folder / str(block), ignore_errors=True)
    partial.rename(folder / str(block))


def _passages(block: int, letters: Array, offsets: Array) -> Iterator[tuple[int, str]]:
    for video in np.flatnonzero((offsets[:-1] // _BLOCK_BYTES == block) & (np.diff(offsets) > 0)).tolist():
        text = letters[offsets[video] : offsets[video + 1]].tobytes().decode(errors="replace").strip("\0")
        for at in range(0, len(text), _PASSAGE_LETTERS - _OVERLAP_LETTERS):
            # The padding lets a word of one or two letters at the very end begin a gram.
            yield video, f"{text[at : at + _PASSAGE_LETTERS]}  "
