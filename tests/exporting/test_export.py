import json
import shutil

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save
from tiny import FAMILIES, LABELS, keys, save_backbone
from transformers import AutoModelForTokenClassification, AutoTokenizer

from nercrf import CrfForTokenClassification, NercrfError, Tagger, evaluate, export, read_corpus
from nercrf.exporting.quantize import quantize
from nercrf.tagging.onnx_engine import OnnxEngine, open_session


def assert_same_entities(model, exported):
    words = [word for document in read_corpus("demo").documents for word in document.word_texts]
    texts = [" ".join(words[:length]) for length in (1, 9, 600)]
    expected, actual = (
        Tagger.load(model).predict(texts),
        [Tagger.load(exported).predict(text) for text in texts],
    )
    assert list(map(keys, actual)) == list(map(keys, expected))
    assert len(expected[-1].entities) > 10
    assert [span.score for span in actual[-1].entities] == pytest.approx(
        [span.score for span in expected[-1].entities], abs=1e-4
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.slow
def test_other_lengths_give_the_entities_of_torch(tmp_path, family):
    bare = save_backbone(tmp_path / "bare", family)
    CrfForTokenClassification.from_backbone(bare, LABELS, case_embedding=family == "bert").save_pretrained(
        tmp_path / "model"
    )
    AutoTokenizer.from_pretrained(bare).save_pretrained(tmp_path / "model")
    assert_same_entities(tmp_path / "model", export(tmp_path / "model", tmp_path / "onnx").output)


@pytest.mark.slow
def test_a_plain_classifier_exports_and_a_wrong_export_is_refused(tmp_path, monkeypatch):
    model = save_backbone(tmp_path / "model", "bert", AutoModelForTokenClassification, id2label=dict(enumerate(LABELS)))
    assert_same_entities(model, export(model, tmp_path / "onnx").output)
    emissions = OnnxEngine.emissions
    monkeypatch.setattr(OnnxEngine, "emissions", lambda self, batch: emissions(self, batch)[..., ::-1].copy())
    with pytest.raises(NercrfError, match="differ from torch's"):
        export(model, tmp_path / "wrong")
    assert not (tmp_path / "wrong").exists()


def test_int8_is_measured_and_independent_of_the_batch(exported):
    assert exported.exported_f1 == evaluate(exported.output, "demo").f1 == pytest.approx(exported.original_f1, abs=0.05)
    tagger, texts = (
        Tagger.load(exported.output),
        [document.text for document in read_corpus("demo", split="test").documents],
    )
    together, alone = (
        [lattice.emissions for lattice in lattices]
        for lattices in (tagger.lattices(texts), (next(tagger.lattices([text])) for text in texts))
    )
    # Rounding can tip a rare activation to the next int8 step. A scale shared by a batch would move every text.
    gaps = np.array([np.abs(one - other).max() for one, other in zip(together, alone, strict=True)])
    assert (gaps.max() < 0.05, (gaps > 1e-5).sum() <= 3) == (True, True)
    assert b"site-packages" not in (exported.output / "model.onnx").read_bytes()


def test_export_overwrites_nothing_and_damage_is_named(exported, trained, tmp_path, cli):
    assert "trained model" in cli("export", trained, trained, "--overwrite").err
    assert "--overwrite" in cli("export", trained, exported.output).err
    assert "an export already" in cli("export", exported.output, tmp_path / "again").err
    (tmp_path / "README.md").write_text("Mine")
    assert "already holds README.md" in cli("export", trained, tmp_path).err
    folder = shutil.copytree(exported.output, tmp_path / "copy")
    (folder / "model.onnx").write_bytes(b"oops")
    assert "damaged" in cli("predict", folder, "Ada").err
    (folder / "config.json").write_text(json.dumps({"model_type": "nercrf-onnx", "format_version": 9}))
    assert "format version 9" in cli("predict", folder, "Ada").err


def test_batches_side_by_side_give_the_same_entities(exported, monkeypatch):
    texts = [document.text for document in read_corpus("builtin:demo").documents]
    alone = Tagger.load(exported.output).predict(texts)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    tagger = Tagger.load(exported.output)
    tagger.predict(texts[0])
    assert not tagger.engine._workers
    assert tagger.predict(texts) == alone
    assert tagger.engine._workers


def test_a_channel_that_is_always_huge_does_not_coarsen_the_others(tmp_path):
    generator = np.random.default_rng(0)
    values = generator.normal(size=(1, 40, 16)).astype(np.float32)
    values[..., 0] += 500
    matrices = {"first": generator.normal(size=(16, 16)).astype(np.float32), "last": np.eye(16, dtype=np.float32)}
    nodes = [
        helper.make_node("Identity", ["values"], ["hidden"]),
        helper.make_node("MatMul", ["hidden", "first"], ["inner"]),
        helper.make_node("MatMul", ["inner", "last"], ["logits"]),
    ]
    given, result = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("values", "logits"))
    stored = [numpy_helper.from_array(matrix, name) for name, matrix in matrices.items()]
    graph = helper.make_graph(nodes, "two products", [given], [result], stored)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9), tmp_path / "model.onnx")
    quantize(tmp_path / "model.onnx", {"values": values})
    (logits,) = open_session(tmp_path / "model.onnx", threads=1).run(None, {"values": values})
    assert np.abs(logits - values @ matrices["first"]).mean() < 0.1
