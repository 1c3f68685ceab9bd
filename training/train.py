"""Fits the weights of the meaning checks: `make train`, or `python training/train.py [FILE]`."""

from __future__ import annotations

import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml
from sklearn.linear_model import LogisticRegression

from sturdy_action.judges.classifier import ACTS, WEIGHTS, features_of
from sturdy_action.judges.embedding import Embedder, model_files

SEED = 0
FILLINGS = 10
# How much each kind of feature may say, against the same penalty.
VECTOR_SCALE, WORD_SCALE, CUE_SCALE = 3.0, 0.5, 1.0


def from_frames(path: Path) -> Iterator[tuple[str, int]]:
    written, dice = yaml.safe_load(path.read_bytes()), random.Random(SEED)
    for act, frames in written["frames"].items():
        for frame in frames * FILLINGS:
            text = re.sub(r"\{(\w+)\}", lambda slot: dice.choice(written["words"][slot[1]]), frame)
            yield text[0].upper() + text[1:], ACTS.index(act)


def main(out: Path = WEIGHTS) -> None:
    folder, embed = Path(__file__).with_name("sentences"), Embedder(*model_files(None))
    labelled = [
        (sentence, number)
        for number, act in enumerate(ACTS)
        for sentence in (folder / f"{act}.txt").read_text(encoding="utf-8").splitlines()
    ]
    labelled += from_frames(folder.with_name("frames.yaml"))
    sentences, labels = zip(*labelled, strict=True)
    present = list(map(features_of, sentences))
    features = sorted(name for name, times in Counter(name for each in present for name in each).items() if times > 1)
    scales = np.array([CUE_SCALE if name.startswith(("cue ", "$ ")) else WORD_SCALE for name in features])
    vectors = np.array(list(map(embed, sentences))) * VECTOR_SCALE
    words = np.array([[name in each for name in features] for each in present]) * scales
    model = LogisticRegression(C=10, tol=1e-8, max_iter=5000, random_state=SEED).fit(
        np.hstack([vectors, words]), labels
    )
    of_vector, of_features = np.split(model.coef_.T, [vectors.shape[1]])
    weights = {
        "of_vector": of_vector * VECTOR_SCALE,
        "of_features": of_features * scales[:, None],
        "bias": model.intercept_,
    }
    np.savez_compressed(out, features=features, **{name: each.astype(np.float16) for name, each in weights.items()})
    print(f"{out.name}: {len(sentences):,} sentences, {len(features):,} features")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
