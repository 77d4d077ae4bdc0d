from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from metasearch_sim.model.vector_cache import cache_folder, embed

TEXTS = ["x" * size for size in range(600)]


class Lengths:
    """An encoder that gives each text its length, and counts the texts that it is given."""

    name = "lengths"

    def __init__(self, key="", most=np.inf):
        self.key, self.most, self.seen = key, most, []

    def encode(self, texts, role):
        if len(self.seen) >= self.most:
            raise KeyboardInterrupt
        self.seen += texts
        return np.float32([[len(text)] for text in texts])


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("METASEARCH_SIM_CACHE", str(tmp_path / "cache"))


def embedded(texts=TEXTS, **options):
    """Return how many texts had to be encoded."""
    encoder = Lengths(**options)
    assert embed(encoder, texts, "document")[:, 0].tolist() == list(map(len, texts))
    return len(encoder.seen)


def test_only_another_model_or_a_changed_text_is_embedded_again():
    assert [embedded(), embedded(), embedded(key="other")] == [600, 0, 600]
    assert 0 < embedded([*TEXTS[:-1], "changed"]) < 300


def test_interrupted_work_is_kept():
    with pytest.raises(KeyboardInterrupt):
        embedded(most=1)
    assert 0 < embedded() < 600


def test_several_at_once_share_the_work():
    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(lambda _: embedded(), range(3))) == 600


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:200],
        lambda data: data[:128].ljust(len(data), b"\0"),
        lambda data: data[:300] + bytes(40) + data[340:],
        lambda data: data[:400] + bytes([data[400] ^ 1]) + data[401:],
    ],
    ids=["empty", "cut short", "zeroed after its header", "zeroed in the middle", "one bit"],
)
def test_a_damaged_cache_is_mended(damage):
    embedded()
    for file in cache_folder().glob("*.np?"):
        file.write_bytes(damage(file.read_bytes()))
    assert [embedded(), embedded()] == [600, 0]


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert embedded() == 600
