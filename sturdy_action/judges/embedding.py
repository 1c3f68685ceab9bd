"""The sentence model: where its files come from, and how it turns a sentence into a vector.

The classifier's weights fit this one model, so each file is pinned by its hash. Run as a script, this saves the files.
"""

import hashlib
import os
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from sturdy_action.core import Problem, SturdyError, one_line

Vector = NDArray[np.float64]

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_HASHES = {
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_DOWNLOAD = f"hf download {_REPOSITORY} {' '.join(_HASHES)} --revision {_REVISION} --local-dir"
_MOST_TOKENS = 128


class Embedder:
    """Gives a text its vector, of length 1."""

    def __init__(self, network: bytes, tokenizer: bytes) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read as the library loads
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        # Without this, a processor that lacks VNNI overflows in 8-bit sums, and so gives other vectors.
        options.add_session_config_entry("session.x64quantprecision", "1")
        onnxruntime.disable_telemetry_events()  # older releases know only this
        self._session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_buffer(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._vectors: dict[str, Vector] = {}

    def __call__(self, text: str) -> Vector:
        # One text at a time, since in a batch an 8-bit model's vector depends on the other texts.
        if text not in self._vectors:
            ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            mean = self._session.run(None, inputs)[0][0].mean(axis=0, dtype=np.float64)
            self._vectors[text] = mean / np.linalg.norm(mean)
        return self._vectors[text]

    def knows(self, word: str) -> bool:
        """Whether the word is in the model's English vocabulary."""
        return self._tokenizer.token_to_id(word) is not None


def model_files(folder: Path | None) -> list[bytes]:
    """The network and its tokenizer: from `folder`, or else from the hub's cache, which is filled once."""
    contents = []
    for name, digest in _HASHES.items():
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
        return Path(hf_hub_download(_REPOSITORY, name, revision=_REVISION))
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise SturdyError(
            f"The meaning model cannot be downloaded ({one_line(str(error), 120)}). On a machine that reaches the "
            f"model hub, run `pip install -U huggingface-hub` and `{_DOWNLOAD} meaning-model`. "
            "Then set `meaning-model` to that folder."
        ) from None


def save_to(folder: Path) -> None:
    """Fills a folder that `meaning-model` can name."""
    for name, content in zip(_HASHES, model_files(None), strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


if __name__ == "__main__":
    save_to(Path(sys.argv[1]))
