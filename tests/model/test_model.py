import json
import shutil

import pytest
import sentencepiece
import torch
from safetensors.torch import load_file, save_file
from tiny import FAMILIES, LABELS, keys, save_backbone, tokenizer_json
from torch.testing import assert_close
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoModelForTokenClassification, AutoTokenizer

import nercrf
from nercrf import CrfForTokenClassification, NercrfError, Tagger
from nercrf.model import cpu_linear

IDS = torch.tensor([[0, 11, 12, 13, 14, 2], [0, 15, 16, 2, 1, 1]])
MASK = (IDS != 1).long()
GOLD = torch.tensor([[-100, 1, -100, 2, 0, -100], [-100, 3, -100, -100, -100, -100]])


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_loads_learns_and_saves(tmp_path, family):
    folder = save_backbone(tmp_path / "bare", family)
    model = CrfForTokenClassification.from_backbone(folder, LABELS).eval()
    assert_close(
        model.backbone(IDS, MASK).last_hidden_state,
        AutoModel.from_pretrained(folder)(IDS, MASK).last_hidden_state,
    )
    output = model(IDS, MASK, GOLD)
    assert_close(output.loss, model.crf(output.logits, GOLD, reduction="token_mean"))
    output.loss.backward()
    assert [name for name, parameter in model.named_parameters() if parameter.grad is None] == []
    model.save_pretrained(tmp_path / "saved")
    loaded = CrfForTokenClassification.from_pretrained(tmp_path / "saved")
    assert_close(loaded(IDS, MASK, GOLD).loss, output.loss)
    assert loaded.backbone.config._attn_implementation == model.backbone.config._attn_implementation == "sdpa"


@pytest.mark.parametrize("family", ["gemma3_text", "llama", "qwen3"])
def test_decoders_see_to_the_right_also_after_a_save(tmp_path, family):
    folder, changed = save_backbone(tmp_path / "bare", family), IDS[:1].index_fill(1, torch.tensor([4]), 20)
    CrfForTokenClassification.from_backbone(folder, LABELS).save_pretrained(tmp_path / "saved")
    model, causal = (
        CrfForTokenClassification.from_pretrained(tmp_path / "saved"),
        CrfForTokenClassification.from_backbone(folder, LABELS, bidirectional=False).eval(),
    )
    assert not torch.allclose(model(IDS[:1]).logits[0, 1], model(changed).logits[0, 1])
    assert_close(causal(IDS[:1]).logits[0, 1], causal(changed).logits[0, 1])
    assert_close(
        model(IDS.roll(2, 1), MASK.roll(2, 1)).logits[1, 2:],
        model(IDS, MASK).logits[1, :4],
        atol=1e-4,
        rtol=1e-4,
    )


def test_gemma3_with_vision_gives_its_text_model(tmp_path):
    text = AutoConfig.from_pretrained(save_backbone(tmp_path / "text", "gemma3_text"))
    vision = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    whole = AutoConfig.for_model("gemma3", text_config=text.to_dict(), vision_config=vision)
    AutoModelForCausalLM.from_config(whole).save_pretrained(tmp_path / "whole")
    CrfForTokenClassification.from_backbone(tmp_path / "whole", LABELS).save_pretrained(tmp_path / "saved")
    model, changed = (
        CrfForTokenClassification.from_pretrained(tmp_path / "saved"),
        IDS.index_fill(1, torch.tensor([4]), 20),
    )
    assert not torch.allclose(model(IDS).logits[0, 1], model(changed).logits[0, 1])


def test_an_encoder_decoder_is_refused(tmp_path):
    AutoConfig.for_model("t5").save_pretrained(tmp_path)
    with pytest.raises(NercrfError, match="encoder-decoder"):
        CrfForTokenClassification.from_backbone(tmp_path, LABELS)


def test_bf16_leaves_the_crf_in_float32(backbone):
    model = CrfForTokenClassification.from_backbone(backbone, LABELS).eval()
    expected, transitions = model(IDS, MASK, GOLD).loss, model.crf.transitions.clone()
    with torch.autocast("cpu", torch.bfloat16):
        assert_close(model(IDS, MASK, GOLD).loss, expected, atol=0.02, rtol=0)
    assert_close(model.to(torch.bfloat16)(IDS, MASK, GOLD).loss, expected, atol=0.02, rtol=0)
    assert torch.equal(model.crf.transitions, transitions)


@pytest.mark.slow
def test_a_moved_checkpoint_is_whole_in_a_new_process(backbone, tmp_path, python):
    model = CrfForTokenClassification.from_backbone(backbone, LABELS)
    model.crf.transitions.data[1, 2] = 7
    model.save_pretrained(tmp_path / "here")
    script = (
        "import sys, nercrf; nercrf.register_with_transformers(); from transformers import "
        "AutoModelForTokenClassification as Auto;"
        "steps = Auto.from_pretrained(sys.argv[1]).crf.constrained_parameters()[1]; print(steps[1, "
        "2].item(), steps[0, 2].item())"
    )
    assert python("-c", script, shutil.move(tmp_path / "here", tmp_path / "there")).split() == ["7.0", "-inf"]


def drop_weights(folder, prefix):
    weights = load_file(folder / "model.safetensors")
    save_file(
        {name: tensor.clone() for name, tensor in weights.items() if not name.startswith(prefix)},
        folder / "model.safetensors",
        {"format": "pt"},
    )


def edit_config(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


def edit_layers(folder, count):
    backbone = json.loads((folder / "config.json").read_text())["backbone_config"]
    edit_config(folder, backbone_config=backbone | {"num_hidden_layers": count})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: drop_weights(folder, "crf."), "lacks 3 of its weights"),
        (lambda folder: drop_weights(folder, "backbone.encoder.layer.1"), "lacks 16 of its weights"),
        (
            lambda folder: (folder / "model.safetensors").write_bytes(b"\x10" * 99),
            "cannot load the model's weights",
        ),
        (lambda folder: (folder / "config.json").write_text("{"), "cannot load the model's configuration"),
        (lambda folder: (folder / "config.json").unlink(), "not a model"),
        (lambda folder: (folder / "tokenizer.json").write_text("{}"), "tokenizer"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "tokenizer"),
        (lambda folder: edit_config(folder, format_version=99), "format version 99"),
        (
            lambda folder: edit_config(folder, id2label={0: "O"}, label2id={"O": 0}),
            "config.json does not fit the weights",
        ),
        (lambda folder: edit_layers(folder, 1), "fewer layers than the weights"),
        (lambda folder: edit_layers(folder, 3), "lacks 16 of its weights"),
        (
            lambda folder: (folder / "tokenizer.json").write_text(tokenizer_json("bpe")),
            "not the one that the model was",
        ),
        (lambda folder: edit_config(folder, tagging={"colour": 1}), "cannot load"),
    ],
)
def test_damage_is_one_clear_error(trained, tmp_path, cli, damage, message):
    damage(folder := shutil.copytree(trained, tmp_path / "model"))
    result = cli("predict", folder, "Ada")
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert str(folder) in result.err


def test_a_bare_encoder_gets_seeded_transitions_that_move(backbone):
    def load():
        torch.manual_seed(3)
        return CrfForTokenClassification.from_pretrained(backbone, id2label=dict(enumerate(LABELS)))

    model, start = load(), load().crf.transitions
    assert torch.equal(model.crf.transitions, start)
    assert 0 < start.abs().max() <= 0.1
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(3):
        model(IDS, MASK, GOLD).loss.backward()
        optimizer.step()
    assert model.crf.transitions[1, 2] > start[1, 2] + 0.01


def test_hugging_face_ways_to_name_the_labels(backbone):
    config = AutoConfig.from_pretrained(backbone, num_labels=5)
    load = CrfForTokenClassification.from_pretrained
    assert [
        network.crf.num_tags
        for network in (
            load(backbone, num_labels=5),
            load(backbone, config=config),
            CrfForTokenClassification(config),
        )
    ] == [5] * 3


def test_a_plain_token_classifier_is_a_model_and_a_starting_point(tmp_path):
    folder = save_backbone(tmp_path, "roberta", AutoModelForTokenClassification, id2label=dict(enumerate(LABELS)))
    plain, tagger = AutoModelForTokenClassification.from_pretrained(folder), Tagger.load(folder)
    (lattice,) = tagger.lattices(["train"])
    assert_close(
        torch.tensor(lattice.emissions[0]),
        plain(**AutoTokenizer.from_pretrained(folder)(" train", return_tensors="pt")).logits[0, 1],
    )
    assert len(tagger.predict("word " * 900).words) == 900
    extended = CrfForTokenClassification.from_backbone(folder, ["B-NEW", "B-LOC", "O"])
    assert torch.equal(extended.classifier.weight[1:], plain.classifier.weight[[3, 0]])


def test_what_is_no_tagger_or_is_pickled_is_refused(backbone, trained, tmp_path, monkeypatch):
    with pytest.raises(NercrfError, match="not a token-classification model"):
        Tagger.load(backbone)
    folder = shutil.copytree(trained, tmp_path / "model")
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(NercrfError, match="NERCRF_ALLOW_PICKLE"):
        Tagger.load(folder)
    monkeypatch.setenv("NERCRF_ALLOW_PICKLE", "1")
    assert Tagger.load(folder).types == ("LOC", "MISC", "ORG", "PER")


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "convbert"])
def test_company_in_a_batch_changes_nothing(tmp_path, family):
    save_backbone(tmp_path, family, AutoModelForTokenClassification, id2label=dict(enumerate(LABELS)))
    tagger, texts = (
        Tagger.load(tmp_path),
        [document.text for document in nercrf.read_corpus("demo", split="test").documents],
    )
    together, alone = tagger.predict([*texts, " ".join(texts)])[:-1], [tagger.predict(text) for text in texts]
    assert list(map(keys, together)) == list(map(keys, alone))
    scores = [[span.score for document in scores for span in document.entities] for scores in (together, alone)]
    assert len(scores[0]) > 30
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("bias", [True, False])
def test_onednn_gives_torchs_products(bias):
    layer, inputs = torch.nn.Linear(256, 300, bias=bias), torch.randn(40, 3, 256).transpose(0, 1)
    with torch.inference_mode(), torch.profiler.profile() as profile, cpu_linear.OneDnnLinear():
        actual = layer(inputs)
    assert "aten::mkldnn_linear" in {event.name for event in profile.events()}
    assert_close(actual, layer(inputs))


def test_a_backbone_with_only_a_sentencepiece_file_trains(tmp_path, tiny_recipe):
    folder, texts = tmp_path / "deberta", (document.text for document in nercrf.read_corpus("demo").documents)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    AutoModel.from_config(AutoConfig.for_model("deberta-v2", vocab_size=305, **sizes)).save_pretrained(folder)
    specials = {
        f"{name}_{part}": value
        for index, (name, piece) in enumerate({"pad": "[PAD]", "bos": "[CLS]", "eos": "[SEP]", "unk": "[UNK]"}.items())
        for part, value in (("id", index), ("piece", piece))
    }
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=texts, model_prefix=folder / "spm", vocab_size=300, minloglevel=2, **specials
    )
    overrides = tiny_recipe | {"model.backbone": str(folder), "training.max_steps": 2}
    tagger = Tagger.load(nercrf.train("demo", output=tmp_path / "run", overrides=overrides).output)
    assert len(set(tagger.encoder.encode(["the", "old", "train"]).ids) - {3}) >= 3


def test_a_gated_model_says_what_to_do(monkeypatch):
    def refuse(*_, **__):
        raise OSError("You are trying to access a gated repo.\nMake sure to have access to it")

    monkeypatch.setattr(AutoConfig, "from_pretrained", refuse)
    with pytest.raises(NercrfError, match=r"Accept its licence.*log in"):
        CrfForTokenClassification.from_backbone("some/gated", LABELS)
