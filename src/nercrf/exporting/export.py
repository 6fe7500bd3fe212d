"""Writing a model for another runtime: as ONNX, to run without torch, or for transformers, to run without nercrf."""

import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Unpack

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices, require_extra
from nercrf.core.files import atomic_files
from nercrf.core.settings import Running
from nercrf.corpus.corpus import Corpus
from nercrf.corpus.load import Data, read_splits
from nercrf.evaluation.evaluate import decoded_pairs, gold_for, lattices_with_progress, read_gold
from nercrf.evaluation.scores import span_scores
from nercrf.exporting.outputs import require_new_folder
from nercrf.files.options import ReadOptions
from nercrf.tagging import model_folder
from nercrf.tagging.tagger import Tagger
from nercrf.text.segment import segmented, sentence_documents

Format = Literal["onnx", "transformers"]
_ACCEPTABLE_F1_LOSS = 0.003
_ONE_HELD_OUT_IN, _MOST_HELD_OUT, _FEWEST_DOCUMENTS = 5, 1000, 20


@dataclass(frozen=True)
class ExportResult:
    """The F1 of the original and of the export are present if data was given.

    Attributes:
        pipeline_f1: For a stock model, under each `aggregation_strategy`. `exported_f1` is that of `first`.
        is_agreement: The data had no labels, so the original's answers stood in for them.
    """

    output: Path
    megabytes: float
    original_f1: float | None = None
    exported_f1: float | None = None
    pipeline_f1: dict[str, float] = field(default_factory=dict)
    is_agreement: bool = False


def _write_onnx(original: Tagger, folder: Path, *, int8: bool) -> None:
    from nercrf.exporting.graph import write_checked  # It imports torch, which a mistake need not wait for.

    members = model_folder.members_of(original.location)
    with atomic_files(folder) as staged:
        if members:
            for member in members:
                (staged / member).mkdir()
                source = model_folder.local_folder(original.location) / member
                write_checked(Tagger.load(source, device="cpu"), staged / member, int8=int8)
            config = model_folder.stored_config(original.location)
            model_folder.write_config(config | {"tagging": original.settings.to_dict()}, staged)
        else:
            write_checked(original, staged, int8=int8)
        if (card := Path(original.location) / "README.md").is_file():
            shutil.copyfile(card, staged / card.name)


def _as_onnx(original: Tagger, folder: Path, corpus: Corpus | None, *, int8: bool) -> ExportResult:
    _write_onnx(original, folder, int8=int8)
    result = ExportResult(folder, model_folder.megabytes(folder))
    if corpus is None:
        return result
    documents = gold_for(original, corpus)
    before, after = (
        span_scores(decoded_pairs(tagger.decoder, lattices_with_progress(tagger, documents))).f1
        for tagger in (original, Tagger.load(folder))
    )
    if before - after > _ACCEPTABLE_F1_LOSS:
        notices.warning("The export loses %.2f F1 on this data. One without --int8 loses none.", 100 * (before - after))
    return replace(result, original_f1=before, exported_f1=after)


def _to_fit_and_to_score(corpora: dict[str, Corpus], split: str) -> tuple[list[Document], Corpus]:
    """The stock model is scored on text that it was not fitted on: on `split`, or else on some that is held out."""
    others = [document for name, corpus in corpora.items() if name != split for document in corpus.documents]
    if others and split in corpora:
        return list(map(segmented, others)), corpora[split]
    documents = [segmented(document) for corpus in corpora.values() for document in corpus.documents]
    if len(documents) < _FEWEST_DOCUMENTS:
        documents = [sentence for document in documents for sentence in sentence_documents(document)]
    corpus = next(iter(corpora.values()))
    if len(documents) < _FEWEST_DOCUMENTS:
        raise NercrfError(f"{len(documents)} sentences are too few to fit on. Give a thousand or more.", corpus.name)
    sentences = sum(len(document.sentence_starts) for document in documents)
    stride = max(_ONE_HELD_OUT_IN, sentences // _MOST_HELD_OUT)
    fitted = [document for index, document in enumerate(documents) if index % stride]
    return fitted, replace(corpus, documents=documents[::stride])


def _as_stock(original: Tagger, folder: Path, corpora: dict[str, Corpus], split: str) -> ExportResult:
    from nercrf.exporting import to_transformers

    fitted, scored = _to_fit_and_to_score(corpora, split)
    documents = gold_for(original, scored) if scored.has_labels else scored.documents
    with atomic_files(folder) as staged:
        to_transformers.write(original, fitted, staged)
    ours, pipeline = to_transformers.scores(original, documents, folder, is_labelled=scored.has_labels)
    size = model_folder.megabytes(folder)
    return ExportResult(folder, size, ours, pipeline["first"], pipeline, is_agreement=not scored.has_labels)


def export(
    model: str | Path,
    output: str | Path,
    *,
    format: Format = "onnx",
    int8: bool = False,
    data: Data | None = None,
    split: str = "test",
    reading: ReadOptions | None = None,
    overwrite: bool = False,
    **settings: Unpack[Running],
) -> ExportResult:
    """Export a model, and with `data` measure its F1 before and after.

    Args:
        format: `transformers` writes a stock token classifier, which is fitted on the text of `data`.
        settings: They override the `TaggingSettings` that an ONNX export stores.
    """
    folder = Path(output)
    config = model_folder.stored_config(model)
    if model_folder.is_export(model):
        raise NercrfError("this is an export already. Pass the model that it was made from.", str(model))
    if format == "onnx":
        require_extra("onnx", "onnx", "onnxruntime", "onnxscript")
        kind = model_folder.ENSEMBLE if model_folder.members_of(model) else model_folder.EXPORT
        require_new_folder(folder, model, kind, overwrite=overwrite)
        corpus = None if data is None else read_gold(data, reading, split, model)
        settings.update({"device": "cpu", "precision": "auto"})
        return _as_onnx(Tagger.load(model, **settings).with_probabilities(), folder, corpus, int8=int8)
    if format != "transformers":
        raise NercrfError(f"the format is onnx or transformers, and not {format!r}.")
    if int8:
        raise NercrfError("--int8 is for ONNX. A stock model keeps float32 weights.")
    require_new_folder(folder, model, config.get("backbone_config", {}).get("model_type", ""), overwrite=overwrite)
    from nercrf.exporting.to_transformers import exportable

    original = Tagger.load(model, **settings | Running(precision="fp32")).with_probabilities()
    exportable(original)
    if data is None:
        raise NercrfError("a stock model is fitted on text like that which it will tag. Pass some with --data.")
    return _as_stock(original, folder, read_splits(data, reading or ReadOptions()), split)
