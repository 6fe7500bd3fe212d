"""Using and saving a tokenizer of transformers. Some, such as BERTweet's and PhoBERT's, exist only in Python."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from nercrf.model.huggingface import AnyTokenizer, quiet
from nercrf.text.cutters import Cutter, FastCutter, around, vocabulary_digest


def is_fast(tokenizer: AnyTokenizer) -> bool:
    return hasattr(tokenizer, "backend_tokenizer")


class _PythonCutter:
    """Slow, but each distinct word is cut only once."""

    def __init__(self, tokenizer: AnyTokenizer) -> None:
        self._tokenizer = tokenizer
        with quiet():
            probe = tokenizer("a", return_special_tokens_mask=True)
        self.prefix, self.suffix = around(probe["input_ids"], probe["special_tokens_mask"])
        self.special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
        self.size: int = tokenizer.vocab_size
        self.digest = vocabulary_digest(self.size, tokenizer.convert_ids_to_tokens)

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        pieces = (self._tokenizer.tokenize(text, split_special_tokens=True) for text in texts)
        return list(map(self._tokenizer.convert_tokens_to_ids, pieces))


def cutter_of(tokenizer: AnyTokenizer) -> Cutter:
    return FastCutter(tokenizer.backend_tokenizer.to_str()) if is_fast(tokenizer) else _PythonCutter(tokenizer)


def save_tokenizer(tokenizer: AnyTokenizer, folder: Path) -> None:
    try:
        tokenizer.save_pretrained(folder)
    except Exception as error:  # tokenizers reports a full disk as a plain exception.
        raise OSError(str(error)) from error
    if is_fast(tokenizer):
        return
    # BERTweet's writes its merges in a form that it then misreads, so the files that it was loaded from are kept.
    for key, name in tokenizer.vocab_files_names.items():
        if (original := getattr(tokenizer, key, None)) and Path(original).is_file():
            shutil.copyfile(original, folder / name)
