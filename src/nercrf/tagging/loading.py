"""Finding the engine that runs a model."""

from importlib.util import find_spec
from pathlib import Path

from nercrf.core.errors import NercrfError
from nercrf.core.settings import TaggingSettings
from nercrf.tagging.engine import Engine
from nercrf.tagging.model_folder import is_export, local_folder, members_of, stored_config
from nercrf.tagging.onnx_engine import OnnxEngine


def load_engine(model: str | Path, device: str, precision: str) -> Engine:
    if members := members_of(model):
        from nercrf.tagging.ensemble import EnsembleEngine

        folder = local_folder(model)
        if lost := [member for member in members if not (folder / member).is_dir()]:
            raise NercrfError(f"the ensemble's model {lost[0]} is gone. Put it back, or name another.", str(model))
        engines = [load_engine(folder / member, device, precision) for member in members]
        return EnsembleEngine(engines, TaggingSettings(**stored_config(model)["tagging"]), folder)
    if is_export(model):
        return OnnxEngine(local_folder(model), device, precision)
    if find_spec("torch") is None or find_spec("transformers") is None:
        message = "not an exported model, and any other needs torch and transformers. See `nercrf export`."
        raise NercrfError(message, str(model))
    from nercrf.model.engine import TorchEngine

    return TorchEngine.load(model, device, precision)
