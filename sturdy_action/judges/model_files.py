"""Finds the meaning model's files. The trained weights fit this one model, so each file is pinned by its hash."""

import hashlib
import sys
from pathlib import Path

from sturdy_action.core import Problem, SturdyError, one_line

REPOSITORY, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
HASHES = {
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_DOWNLOAD = f"hf download {REPOSITORY} {' '.join(HASHES)} --revision {REVISION} --local-dir"


def model_files(folder: Path | None) -> list[bytes]:
    """The network and its tokenizer: from `folder`, or else from the hub's cache, which is filled once."""
    contents = []
    for name, digest in HASHES.items():
        path = folder / name if folder else _from_the_hub(name)
        fix = f"Run `{_DOWNLOAD} {folder}`." if folder else "Delete it, and run again."
        try:
            contents.append(path.read_bytes())
        except OSError as error:
            raise SturdyError(Problem(f"is part of the meaning model: {error.strerror}. {fix}", str(path))) from None
        if hashlib.sha256(contents[-1]).hexdigest() != digest:
            raise SturdyError(Problem(f"is not the file that the meaning checks were trained on. {fix}", str(path)))
    return contents


def _from_the_hub(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, name, revision=REVISION))
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise SturdyError(
            f"The meaning model cannot be downloaded ({one_line(str(error), 120)}). On a machine that reaches the "
            f"model hub, run `{_DOWNLOAD} meaning-model`. Then set `meaning-model` to that folder."
        ) from None


def save_to(folder: Path) -> None:
    for name, content in zip(HASHES, model_files(None), strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


if __name__ == "__main__":
    save_to(Path(sys.argv[1]))
