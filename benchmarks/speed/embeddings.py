"""Real text embeddings: all-MiniLM-L6-v2's of WordNet's definitions, made once and then cached."""

import os
from pathlib import Path

import numpy as np

from assay.base.files import atomic_write

WORDNET = Path(os.environ.get("WORDNET", "/usr/share/wordnet"))
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "assay-benchmarks")
MODEL = "Xenova/all-MiniLM-L6-v2"
COUNT, BATCH = 50_000, 64


def sentence_embeddings() -> np.ndarray:
    """Of `COUNT` definitions drawn at random, in the order drawn."""
    path = CACHE / f"wordnet-minilm-{COUNT}.npy"
    if not path.exists():
        texts = np.random.default_rng(0).permutation(definitions())[:COUNT].tolist()
        vectors = embedded(texts)
        CACHE.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            np.save(file, vectors)
    return np.load(path)


def definitions() -> list[str]:
    """Each once, without the examples that follow it."""
    files = (WORDNET / f"data.{part}" for part in ("noun", "verb", "adj", "adv"))
    lines = (line for file in files for line in file.read_text(encoding="utf-8").splitlines())
    glosses = (line.partition(" | ")[2] for line in lines if not line.startswith(" "))
    return sorted({gloss.partition('; "')[0].strip() for gloss in glosses})


def embedded(texts: list[str]) -> np.ndarray:
    """The mean over tokens, at length 1, as sentence-transformers gives for this model."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", "0"))
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    tokens = [tokenizer.encode(text, padding=None).ids for text in texts]
    lengths, vectors = np.array([len(ids) for ids in tokens]), np.empty((len(texts), 384), "f4")
    for length in np.unique(lengths):  # Texts of one length need no padding.
        alike = np.flatnonzero(lengths == length)
        for batch in np.split(alike, range(BATCH, len(alike), BATCH)):
            ids = np.array([tokens[i] for i in batch])
            inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            vectors[batch] = model.run(None, inputs)[0].mean(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
