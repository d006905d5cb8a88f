import shutil

import pytest

from tests.web.serving import serving


@pytest.fixture(scope="module")
def served(tmp_path_factory, indexed_samples):
    """A copy of the sample library, which the tests of one file share."""
    library = shutil.copytree(indexed_samples, tmp_path_factory.mktemp("served") / "library")
    with serving(library, source_roots=[str(tmp_path_factory.getbasetemp())]) as served:
        yield served
