"""Finding a model's files on this machine, and downloading them if the caller allows it."""

from importlib.util import find_spec
from pathlib import Path

from metasearch_agents.core.errors import InputError
from metasearch_sim.embeddings.recipe import FILES

TOKENIZER = "tokenizer.json"
_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub")
_USUAL_WEIGHTS = ("onnx/model.onnx", "model.onnx")


def find_model(model: str, weights: str | None, download: bool) -> tuple[Path, Path]:
    """Return a model's folder and its ONNX file. No server is contacted unless they are missing and `download` is set.

    Args:
        model: An absolute path, or a Hugging Face name.
        weights: The ONNX file's path within the folder, or None for the usual one.
        download: Whether the caller allows a download.
    """
    if not all(map(find_spec, _LIBRARIES)):
        raise InputError(
            f"the model {model} needs the extra `dense`. In the checkout, run: pip install '.[dense]'. "
            "Or give your own vectors, which need no extra."
        )
    names = [weights] if weights else list(_USUAL_WEIGHTS)
    if Path(model).is_absolute():
        folder: Path | None = Path(model)
    elif (folder := _cached(model)) and _weights_in(folder, names):
        if download and not (folder / "tokenizer_config.json").is_file():
            folder = _download(model, names)
    elif download:
        folder = _download(model, names)
    else:
        raise InputError(
            f"the model {model} is not on this machine, and nothing was downloaded. Allow one download from "
            "Hugging Face with --download (download=True in Python), or set `model` to a folder with a copy."
        )
    if not folder or not (found := _weights_in(folder, names)):
        raise InputError(
            f"the model {model} must have {TOKENIZER} and {' or '.join(names)}. Choose a model that was exported "
            "to ONNX, such as Xenova/all-MiniLM-L6-v2, or name its file in `weights`."
        )
    return folder, found


def _weights_in(folder: Path, names: list[str]) -> Path | None:
    present = (folder / name for name in names if (folder / name).is_file() and (folder / TOKENIZER).is_file())
    return next(present, None)


def _cached(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(name, TOKENIZER)
    return Path(found).parent if isinstance(found, str) else None


def _download(name: str, weights: list[str]) -> Path:
    """Fetch the weights last, so that a model whose weights are there is whole."""
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(name, allow_patterns=[TOKENIZER, *FILES, *(f"{each}?data" for each in weights)])
        return Path(snapshot_download(name, allow_patterns=weights))
    except Exception as error:  # the client raises its own errors, its HTTP library's and the system's
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"could not download the model {name}: {cause} Check its name and the connection, "
            "or set `model` to a folder with a copy."
        ) from None
