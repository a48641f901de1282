"""These tests drive the adapters with the trainers' own code, and are skipped where a trainer is not installed."""

import importlib.util

import pytest


@pytest.fixture(autouse=True)
def no_ray(monkeypatch):
    if importlib.util.find_spec("ray"):
        monkeypatch.setattr("ray.init", lambda *args, **kwargs: pytest.fail("something tried to start Ray"))


@pytest.fixture
def tokenizer():
    """A real tokenizer of single bytes, which needs no download."""
    transformers = pytest.importorskip("transformers")
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    inner = Tokenizer(models.BPE({letter: index for index, letter in enumerate(letters)}, []))
    inner.pre_tokenizer, inner.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    made = transformers.PreTrainedTokenizerFast(tokenizer_object=inner, eos_token="<|im_end|>", pad_token="<|pad|>")
    made.chat_template = "{% for m in messages %}{{ m.role }}: {{ m.content }}<|im_end|>{% endfor %}assistant: "
    return made
