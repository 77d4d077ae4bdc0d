import bz2
import errno
import gzip
import io
import lzma
import zipfile
from pathlib import Path

import pytest

from metasearch_agents.core.encodings import decode
from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.files import format_suffix, read_bytes, read_text, write_chunks, written_whole, zstd

PACKED = {"a.txt": bytes, "a.txt.gz": gzip.compress, "a.txt.XZ": lzma.compress}


@pytest.mark.parametrize("name", PACKED)
def test_the_limit_applies_to_the_decompressed_size(tmp_path, name):
    (tmp_path / name).write_bytes(PACKED[name](b"x" * 1000))
    assert read_bytes(tmp_path / name, limit=1000) == b"x" * 1000
    assert format_suffix(Path(name)) == ".txt"
    with pytest.raises(InputError, match="limit of 999 bytes"):
        read_bytes(tmp_path / name, limit=999)


@pytest.mark.parametrize("name", ["a.txt.gz", "a.txt.XZ"])
@pytest.mark.parametrize("spoil", [lambda b: b[:-9], lambda b: b[:14] + b"\xff" * 9 + b[23:]])
def test_a_damaged_archive_is_refused(tmp_path, name, spoil):
    (tmp_path / name).write_bytes(spoil(PACKED[name](bytes(range(256)))))
    with pytest.raises(InputError, match="cut short, damaged"):
        read_bytes(tmp_path / name)


def test_chunks_are_compressed_as_the_name_says(tmp_path):
    write_chunks(tmp_path / "a.gz", [b"one ", b"two"])
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()) == b"one two"


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_bytes(tmp_path / "absent.csv")


def zipped(*contents):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for number, each in enumerate(contents):
            archive.writestr(f"folder/{number}.txt", each)
    return data.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress, bz2.compress, zstd.compress, zipped])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_compression_and_encoding_are_known_by_content(tmp_path, pack, encoding):
    (tmp_path / "a.gz").write_bytes(pack("id,text\r\n1,Un café à Zürich\r\n".encode(encoding)))
    assert read_text(tmp_path / "a.gz") == "id,text\n1,Un café à Zürich\n"


def test_what_cannot_be_read_is_explained(tmp_path):
    (tmp_path / "a").write_bytes(zipped(b"one", b"two"))
    with pytest.raises(InputError, match="holds 2 files"):
        read_text(tmp_path / "a")
    (tmp_path / "a").write_bytes("id,text\n1,Москва является столицей России\n".encode("cp1251"))
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_text(tmp_path / "a")


@pytest.mark.parametrize("word", ["Москва".encode("cp1251"), "北京大学".encode("gbk"), "café".encode() + b" caf\xe9"])
def test_one_word_in_another_encoding_is_not_garbled(tmp_path, word):
    (tmp_path / "a").write_bytes(b"id,text\n" + b"1,plain words of a query\n" * 400 + b"2," + word)
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_text(tmp_path / "a")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_a_byte_order_mark_is_not_garbled(tmp_path, encoding):
    (tmp_path / "a").write_bytes("id,text\n1,Москва\n".encode(encoding))
    with pytest.raises(InputError, match="UTF-16 without a byte order mark"):
        read_text(tmp_path / "a")


def test_an_encoding_other_than_utf_is_named(tmp_path, caplog):
    (tmp_path / "a").write_text("id,text\n1,Un café noir\n", "utf-8")
    read_text(tmp_path / "a")
    assert not caplog.text
    (tmp_path / "a").write_text("id,text\n1,Un café noir\n", "cp1252")
    read_text(tmp_path / "a")
    assert "read as Windows-1252. If 'café'" in caplog.text


def test_a_written_file_has_ordinary_permissions(tmp_path):
    (tmp_path / "ordinary").write_text("")
    with written_whole(tmp_path / "out") as temporary:
        temporary.write_text("new")
        assert not (tmp_path / "out").exists()
    assert (tmp_path / "out").read_text() == "new"
    assert (tmp_path / "out").stat().st_mode == (tmp_path / "ordinary").stat().st_mode


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path, failure, raised):
    (tmp_path / "out").write_text("old")
    with pytest.raises(raised), written_whole(tmp_path / "out") as temporary:
        temporary.write_text("half")
        raise failure
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out": "old"}


@pytest.mark.parametrize(
    ("text", "encoding"), [('{"text": "\u200c"}\n', "utf-8"), ("§¶ ±µ ¤¬\n" * 9, "utf-8"), ("q,é\n" * 500, "cp1252")]
)
def test_text_is_read_however_odd_it_looks(tmp_path, text, encoding):
    assert decode(tmp_path, text.encode(encoding)) == text
