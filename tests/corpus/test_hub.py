"""Hub datasets, through `datasets` on local stand-ins of each layout."""

import datasets
import pytest
from tiny import mentions

from nercrf import NercrfError, read_corpus

USUAL = ["O", "B-PER", "I-PER", "B-ORG", "I-ORG", "B-LOC", "I-LOC", "B-MISC", "I-MISC"]
TOKENS = [["Ada", "Lovelace"], ["in", "Oslo"], ["Acme"]]
LAYOUTS = {
    "tomaarsen/conll2003": (
        None,
        {"document_id": [1, 1, 2], "sentence_id": [0, 1, 0], "ner_tags": [[1, 2], [0, 5], [3]]},
    ),
    "eriktks/conll2003": (
        "refs/convert/parquet",
        {"id": ["0", "1", "2"], "chunk_tags": [[1, 1], [2, 2], [1]], "ner_tags": [[1, 2], [0, 5], [3]]},
    ),
    "tner/conll2003": ("refs/convert/parquet", {"tags": [[3, 4], [0, 5], [1]]}),
}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    load, available = datasets.load_dataset, []

    def load_stand_in(name, config=None, revision=None, **_):
        if name not in available or revision != LAYOUTS[name][0]:
            raise ConnectionError("unreachable")
        dataset = datasets.Dataset.from_dict({"tokens": TOKENS, **LAYOUTS[name][1]})
        if "ner_tags" in dataset.features:
            dataset = dataset.cast_column("ner_tags", datasets.List(datasets.ClassLabel(names=USUAL)))
        dataset.to_parquet(tmp_path / "part.parquet")
        return load(
            "parquet",
            data_files=dict.fromkeys(["train", "validation", "test"], str(tmp_path / "part.parquet")),
            cache_dir=tmp_path,
        )

    monkeypatch.setattr(datasets, "load_dataset", load_stand_in)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    return available


@pytest.mark.parametrize(("failing", "documents"), [(0, 2), (1, 3), (2, 3)])
def test_each_copy_of_conll2003_gives_the_same_entities(hub, notices, failing, documents):
    hub += list(LAYOUTS)[failing:]
    corpus = read_corpus("conll2003", split="dev")
    assert mentions(corpus.documents) == [("Ada Lovelace", "PER"), ("Oslo", "LOC"), ("Acme", "ORG")]
    assert (len(corpus.documents), "no document boundaries" in notices.text) == (documents, failing > 0)
    assert mentions(read_corpus(hub[0], split="test").documents) == mentions(corpus.documents)


def test_a_failed_download_says_how_to_pass_files(hub, cli, tmp_path):
    result = cli("train", "conll2003", "--output", tmp_path / "run")
    assert (result.code, "--data DIR" in result.err, (tmp_path / "run").exists()) == (2, True, False)
    with pytest.raises(NercrfError, match="Check the path"):
        read_corpus("data/missing.txt")


@pytest.mark.parametrize(
    "failure",
    [
        ValueError("Config name is missing.\nPlease pick one among the available configs: ['de', 'en']"),
        RuntimeError("Dataset scripts are no longer supported"),
    ],
)
def test_configurations_are_listed(monkeypatch, failure):
    def fail(*_, **__):
        raise failure

    monkeypatch.setattr(datasets, "load_dataset", fail)
    monkeypatch.setattr(
        "huggingface_hub.list_repo_files", lambda *_, **__: ["de/train/0.parquet", "en/train/0.parquet"]
    )
    with pytest.raises(NercrfError, match=r"configurations: \W*de\W+en.*some/corpus:NAME"):
        read_corpus("some/corpus")
