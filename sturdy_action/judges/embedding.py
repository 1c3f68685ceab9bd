"""Turns a sentence into a vector."""

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

Vector = NDArray[np.float64]

_MOST_TOKENS = 128


class Embedder:
    def __init__(self, network: bytes, tokenizer: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        # Without this, a processor that lacks VNNI overflows in 8-bit sums, and so gives other vectors.
        options.add_session_config_entry("session.x64quantprecision", "1")
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_buffer(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._vectors: dict[str, Vector] = {}

    def __call__(self, text: str) -> Vector:
        """One text at a time, since in a batch an 8-bit model's vector depends on the other texts."""
        if text not in self._vectors:
            ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            mean = self._session.run(None, inputs)[0][0].mean(axis=0, dtype=np.float64)
            self._vectors[text] = mean / np.linalg.norm(mean)
        return self._vectors[text]

    def knows(self, word: str) -> bool:
        """Whether the word is in the model's English vocabulary."""
        return self._tokenizer.token_to_id(word) is not None
