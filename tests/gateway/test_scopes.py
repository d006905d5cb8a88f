import random

import numpy as np
import pytest

from vidence.common.runtime.access import Access, Caller, caller
from vidence.gateway.catalog import edits, jobs, lookup
from vidence.gateway.catalog.database import Catalog
from vidence.gateway.catalog.scopes import Scopes
from vidence.v1.video_pb2 import QUALITY_FAST, Filter


@pytest.mark.parametrize("store", ["sqlite", "postgresql"])
def test_a_remembered_filter_follows_every_change(request, library, store):
    url = request.getfixturevalue("postgres_url") if store == "postgresql" else None
    catalog, scopes, dice, keys = Catalog(library, url, lambda: None), Scopes(), random.Random(0), []
    wanted = Filter(tags={"colour": "red"})
    for step in range(80):
        with catalog.writing() as connection:
            if len(keys) < 3 or dice.random() < 0.4:
                content = jobs.Content(1, str(step), 1, "name")
                keys.append(edits.add_video(connection, str(step), content))
                jobs.queue(connection, keys[-1], content, QUALITY_FAST)
            elif dice.random() < 0.2:
                edits.delete_video(connection, keys.pop(dice.randrange(len(keys))))
            tags = {"colour": dice.choice(["red", "blue"]), "owner": dice.choice("ab")}
            edits.tag_video(connection, dice.choice(keys), tags)
        confined_to = dice.choice([{}, {"owner": "a"}, {"owner": "b"}])
        caller.set(Caller(Access.READ, confined_to))
        with catalog.reading() as connection:
            bits = np.frombuffer(scopes.of(connection, catalog.head(), wanted).allowed_keys, np.uint8)
            expected = lookup.keys_where(connection, lookup.passing(wanted) & lookup.tagged(confined_to))
        assert np.flatnonzero(np.unpackbits(bits, bitorder="little")).tolist() == expected
    assert expected
    catalog.close()
