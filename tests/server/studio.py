"""A project whose labels add ART to what the first model knows."""

from samples import lines

from nercrf import train

LABELLING = """<View><Labels name="kinds" toName="story">
<Label value="PER"/><Label value="LOC"/><Label value="ART"/></Labels><Text name="story" value="$body"/></View>"""
TEXTS = [f"😀 Tom said music in London {number}" for number in range(12)]
SPANS = [(2, 5, "PER"), (11, 16, "ART"), (20, 26, "LOC")]


def first_model(folder, tiny_recipe):
    (path := folder / "first.jsonl").write_text(lines({"text": text, "label": SPANS[::2]} for text in TEXTS))
    overrides = tiny_recipe | {"training.min_steps": 60}
    return str(train(train=path, validation=path, output=folder / "model", overrides=overrides).output)


def round_keys(tiny_recipe):
    keys = {key: value for key, value in tiny_recipe.items() if key not in ("model.backbone", "adapt")}
    return keys | {"training.min_steps": 40, "training.max_steps": 40}
