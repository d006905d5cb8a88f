"""Times each selectable method on a local cluster, on generated libraries."""

import argparse
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.queries import Queries, milliseconds
from bench.scale import read_into_memory
from deploy.cluster import Cluster
from vidence.cli.output import print_table
from vidence.client import Client

WITH_WORDS = ["auto", "mrf", "mrf:form=boolean", "mrf:concepts=20", "mrf:floor=0", "bag"]
WITH_EXAMPLES = ["auto", "learned-mrf", "learned-bag", "svm", "svm-rank", "one-exemplar", "fusion"]
WITH_EXAMPLES += ["bl-a", "bl-b"]
_EXAMPLES = 5
_QUERIES = 5


def measure(library: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    """Each method's median milliseconds, after one query that loads what it needs."""
    read_into_memory(library.glob("indexes/*/*"))
    with (
        Cluster(scratch, {"VIDENCE_LIBRARY": str(library)}) as cluster,
        Client(server=cluster.server) as client,
    ):
        queries = Queries(client.status().searchable)

        def median(search: Callable[[], object]) -> str:
            return f"{statistics.median(milliseconds(search, 1 + _QUERIES)[1:]):,.0f}"

        for method in WITH_WORDS:
            yield f"{method}, words", median(lambda it=method: client.search(queries.text(), method=it))
        for method in WITH_EXAMPLES:
            yield (
                f"{method}, examples",
                median(
                    lambda it=method: client.search(
                        like=[queries.video() for _ in range(_EXAMPLES)], method=it
                    )
                ),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", type=Path, nargs="+", help="made by bench.generate")
    libraries, columns = parser.parse_args().libraries, []
    for library in libraries:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(dict(measure(library.absolute(), Path(scratch))))
    header = ("ms", *(library.name for library in libraries))
    print_table([header, *((name, *(column[name] for column in columns)) for name in columns[0])])


if __name__ == "__main__":
    main()
