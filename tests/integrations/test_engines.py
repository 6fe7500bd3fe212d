"""The examples for Ray and Spark, on two local workers. Run them with scripts/test-engines."""

import os
import signal
import time

import pyarrow
import pyarrow.parquet
import pytest
from local_clusters import CLUSTERS

from nercrf import BatchTagger, Tagger
from nercrf.integrations.batch_tagger import _worker_device

pytestmark = pytest.mark.engines
TEXTS = [None if row % 50 == 7 else f"Marie Curie left London with Tom on day {row}." for row in range(600)]


@pytest.fixture(scope="module", params=["ray", "spark"])
def tag_folder(request):
    with CLUSTERS[request.param](2) as tag_folder:
        yield tag_folder


@pytest.fixture
def source(tmp_path):
    """One file with one row group, as pandas writes it."""
    path = tmp_path / "rows.parquet"
    pyarrow.parquet.write_table(pyarrow.table({"id": range(len(TEXTS)), "text": TEXTS}), path)
    return path


def noting_workers(tagger, folder):
    """Each process that tags leaves a file, which names the device that it would choose."""
    folder.mkdir()

    def tag(batch):
        (folder / str(os.getpid())).write_text(_worker_device())
        time.sleep(1)
        return tagger(batch)

    tag.schema = tagger.schema
    return tag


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


def test_every_core_works_on_one_small_file_and_takes_no_gpu(tag_folder, exported, source, tmp_path):
    tag_folder(noting_workers(BatchTagger(exported.output), tmp_path / "workers"), source, tmp_path / "out")
    devices = [path.read_text() for path in (tmp_path / "workers").iterdir()]
    assert (len(devices) >= 2, set(devices)) == (True, {"cpu"})


@pytest.mark.parametrize("tag_folder", ["ray"], indirect=True)
def test_one_worker_with_a_gpu_tags_every_block(tag_folder, exported, source, tmp_path):
    tag_folder(noting_workers(BatchTagger(exported.output), tmp_path / "workers"), source, tmp_path / "out", gpus=1)
    assert [path.read_text() for path in (tmp_path / "workers").iterdir()] == ["auto"]
    assert written(tmp_path / "out")["text"] == TEXTS


@pytest.mark.parametrize("tag_folder", ["ray"], indirect=True)
def test_rays_numpy_batches_have_one_schema(tag_folder, exported):
    import ray

    tagger = BatchTagger(exported.output, errors="error")
    rows = ray.data.from_arrow([pyarrow.table({"text": [text]}) for text in ("", TEXTS[0])])
    blocks = ray.get(rows.map_batches(lambda batch: tagger(batch), batch_size=1).to_arrow_refs())
    assert {block.schema for block in blocks} == {tagger.schema(pyarrow.schema({"text": pyarrow.string()}))}
