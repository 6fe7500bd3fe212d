"""The examples for Ray and Spark, on two local workers. Run them with scripts/test-engines."""

import os
import signal
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from nercrf import BatchTagger, Tagger

pytestmark = pytest.mark.engines
TEXTS = [None if row % 50 == 7 else f"Marie Curie left London with Tom on day {row}." for row in range(600)]


@pytest.fixture(scope="module", params=["ray", "spark"])
def tag_folder(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
        from local_clusters import CLUSTERS

        with CLUSTERS[request.param](2) as tag_folder:
            yield tag_folder


@pytest.fixture
def source(tmp_path):
    (folder := tmp_path / "rows").mkdir()
    for part in range(6):
        rows = {"id": range(part, len(TEXTS), 6), "text": TEXTS[part::6]}
        pyarrow.parquet.write_table(pyarrow.table(rows), folder / f"{part}.parquet")
    return folder


def written(folder):
    return pyarrow.parquet.read_table(folder).sort_by("id").to_pydict()


@pytest.mark.parametrize("kills", [False, True])
def test_each_row_comes_out_once_with_the_entities_of_predict(tag_folder, exported, source, tmp_path, kills):
    tagger, killed = BatchTagger(exported.output), tmp_path / "killed"

    def tag(batch):
        if kills and len(TEXTS) - 1 in batch["id"].to_pylist() and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return tagger(batch)

    tag.schema = tagger.schema
    tag_folder(tag, source, tmp_path / "out")
    rows, predicted = written(tmp_path / "out"), Tagger.load(exported.output).predict(TEXTS)
    expected = [
        (document.text and [pytest.approx(span.to_dict(), abs=1e-4) for span in document.entities]) or None
        for document in predicted
    ]
    assert (rows["id"], rows["text"], killed.exists()) == (list(range(len(TEXTS))), TEXTS, kills)
    assert rows["entities"] == expected != [None] * len(TEXTS)


def test_rows_are_redacted(tag_folder, exported, source, tmp_path):
    tag_folder(BatchTagger(exported.output, redact={"keep": ["id"]}), source, tmp_path / "out")
    rows = written(tmp_path / "out")
    assert (list(rows), rows["id"], "London" in str(rows["text"])) == (["id", "text"], list(range(len(TEXTS))), False)
