"""The functions do what their commands do, and show well in a notebook."""

import nbclient
import nbformat
import pytest

from nercrf import Tagger, audit, evaluate, score

GOLD = [{"text": "Marie Curie ate pad thai.", "label": [[0, 11, "PER"], [16, 24, "dish"]]}]


def test_a_loaded_tagger_takes_the_commands_options(trained, tmp_path):
    tagger = Tagger.load(trained)
    evaluate(tagger, GOLD, report=tmp_path / "model.html")
    assert "does not know the types dish, so those 1 entities" in (tmp_path / "model.html").read_text()
    assert evaluate(tagger, "demo", temperature=9.0).calibration.ece > evaluate(tagger, "demo").calibration.ece
    score(GOLD, GOLD, report=tmp_path / "score.html")
    assert "100.00" in (tmp_path / "score.html").read_text()
    for function in (evaluate, audit):
        with pytest.raises(TypeError, match="'reprot'"):
            function(tagger, GOLD, reprot="x.html")


def test_an_audit_by_folds_trains_by_a_loaded_taggers_recipe(trained, tmp_path, notices):
    keys = {"training.max_steps": 1}
    assert audit(Tagger.load(trained), "demo", folds=2, overrides=keys, report=tmp_path / "audit.html").disputed > 50
    assert ("Fold 2 of 2" in notices.text, (tmp_path / "audit.html").exists()) == (True, True)


def test_scores_become_a_data_frame():
    frame = score(GOLD, [GOLD[0] | {"label": [[0, 11, "PER"]]}]).to_frame()
    assert frame["recall"].to_dict() == {"PER": 1, "dish": 0, "micro": 0.5, "macro": 0.5}


@pytest.mark.slow
def test_a_real_notebook_shows_progress_reports_and_highlights(tiny_recipe, trained, tmp_path):
    cells = [
        f"import nercrf\nnercrf.train('demo', output='run', overrides={tiny_recipe!r})",
        f"nercrf.evaluate({str(trained)!r}, 'demo')",
        f"nercrf.Tagger.load({str(trained)!r}).predict(['<b>Marie Curie left London.'] * 70)[:60]",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    client, shown = nbclient.NotebookClient(notebook, resources={"metadata": {"path": str(tmp_path)}}), []
    process_message = client.process_message

    def noting(message, *arguments):
        shown.append(message["content"].get("data", {}).get("text/html", ""))
        return process_message(message, *arguments)

    client.process_message = noting
    training, evaluation, documents = (cell.outputs for cell in client.execute().cells)
    assert any(html.startswith("Training <progress") for html in shown)
    assert "Epoch 1: loss" in "".join(output.get("text", "") for output in training)
    assert all("<iframe" in outputs[-1].data["text/html"] for outputs in (training, evaluation))
    page = documents[-1].data["text/html"]
    assert ("<mark" in page, "<b>" in page, "50 of 60 documents" in page) == (True, False, True)
