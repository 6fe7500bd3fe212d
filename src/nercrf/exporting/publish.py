"""Sending a model to the Hugging Face Hub."""

from pathlib import Path

from huggingface_hub import CommitOperationAdd, HfApi

from nercrf.core.errors import NercrfError, first_line
from nercrf.tagging.model_folder import model_files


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
        is_exposed = private and not api.model_info(repository.repo_id).private  # One that exists stays as it is.
    except Exception as error:  # The Hub, the network and the transfer library share no base class.
        remedy = "Check the name and the connection, and log in with `hf auth login`."
        raise NercrfError(f"cannot open the repository ({first_line(error)}). {remedy}", repo_id) from error
    if is_exposed:
        message = "the repository exists and is public, so nothing was sent. Make it private, or pass private=False."
        raise NercrfError(message, repo_id)
    files = [CommitOperationAdd(name, path) for name, path in model_files(model).items()]
    try:
        api.create_commit(repository.repo_id, files, commit_message="Upload with nercrf")
    except Exception as error:
        remedy = "Check the connection and that the token may write, and try again: what has arrived is not sent twice."
        raise NercrfError(f"the upload failed ({first_line(error)}). {remedy}", repo_id) from error
    return str(repository)
