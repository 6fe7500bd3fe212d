"""Sending a model to the Hugging Face Hub."""

from pathlib import Path

from huggingface_hub import HfApi

from nercrf.core.errors import NercrfError, first_line

# The report quotes the test data, and the recipe and the resume state are of use only where they were made.
_STAYS_HERE = ["report.html", "recipe.yaml", "resume.state", "results.json", "metrics.jsonl", "logs/*", ".*"]


def push_to_hub(
    model: str | Path,
    repo_id: str,
    *,
    private: bool = True,
    token: str | None = None,
    endpoint: str | None = None,
) -> str:
    """Upload a trained or exported folder with its card, so that `Tagger.load(repo_id)` loads it. Returns the URL."""
    if not (Path(model) / "config.json").is_file():
        raise NercrfError("not a model, which is a folder with a config.json in it.", str(model))
    api = HfApi(endpoint=endpoint, token=token)
    try:
        repository = api.create_repo(repo_id, private=private, exist_ok=True)
        api.upload_folder(repo_id=repository.repo_id, folder_path=model, ignore_patterns=_STAYS_HERE)
    except (OSError, ValueError) as error:
        raise NercrfError(
            f"the upload failed ({first_line(error)}). Check the name, and log in with `hf auth login`.",
            repo_id,
        ) from error
    return str(repository)
