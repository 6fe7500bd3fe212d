"""Where a new model may be written."""

from pathlib import Path

from nercrf.core.errors import NercrfError
from nercrf.tagging.model_folder import SEEDS_FILE, members_of, model_files, stored_config
from nercrf.training.folder import RECIPE_FILE


def require_new_folder(folder: Path, source: str | Path, model_type: str, *, overwrite: bool) -> None:
    """Only an earlier model of the same `model_type` may be overwritten: never the source, nor a run."""
    origin = Path(source).resolve()
    if folder.is_file() or any((folder / name).exists() for name in (RECIPE_FILE, SEEDS_FILE)):
        raise NercrfError("the output is a file or a trained model. Choose a new folder.", str(folder))
    if folder.resolve() in (origin, *(origin / member for member in members_of(source))):
        raise NercrfError("the output is the model that it is made from. Choose a new folder.", str(folder))
    taken = model_files(folder) if folder.is_dir() else {}
    if taken and not overwrite:
        message = f"the folder already holds {min(taken)}. Choose another, or pass --overwrite."
        raise NercrfError(message, str(folder))
    if taken and (found := stored_config(folder).get("model_type", model_type)) != model_type:
        raise NercrfError(f"the output holds a model of another kind ({found}). Choose a new folder.", str(folder))
