"""Those who came to fine-tune wait for no redaction, and for no reader of documents."""

PROGRAM = """
import sys
from nercrf.cli import main
try:
    main(sys.argv[1:])
except SystemExit as ending:
    assert not ending.code
print(*(name for name in sys.modules if name.startswith("nercrf")))
"""
APART = ("nercrf.redaction", "nercrf.files.documents")


def imported(python, *arguments):
    return python("-c", PROGRAM, *arguments).splitlines()[-1].split()


def test_tagging_a_sentence_imports_few_files(python, exported):
    modules = imported(python, "predict", exported.output, "one sentence")
    assert len(modules) <= 80
    assert [name for name in modules if name.startswith(APART)] == []


def test_reading_text_imports_no_redaction(python, exported, write):
    model = exported.output
    for arguments in (["predict", model, "--input", write("one sentence")], ["evaluate", model, "demo"]):
        assert [name for name in imported(python, *arguments) if name.startswith(APART)] == []


def test_training_imports_no_redaction(python, backbone, tmp_path):
    options = ["--backbone", backbone, "--set", "training.max_steps=1", "--output", tmp_path]
    assert [name for name in imported(python, "train", "demo", *options) if name.startswith(APART)] == []
