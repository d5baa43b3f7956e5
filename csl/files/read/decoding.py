"""Turn the bytes of a text file into text, whatever saved it."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain

from csl._input.messages import note, quoted
from csl.exceptions import InputError

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")


def decode(pieces: Iterator[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """Text with "\\n" for every line end, and without NULs or a byte-order mark."""
    first = next(pieces)
    encoding = _marked_encoding(first) or encoding
    may_be_windows = encoding is None
    decoder = _decoder(encoding or "utf-8", name)
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    line = 1
    for piece in chain([first], pieces, [b""]):
        held_back = decoder.getstate()[0]
        try:
            text = decoder.decode(piece, final=not piece)
        except UnicodeError as error:
            text = _as_windows(held_back + piece, name, line, error, may_be_windows)
            decoder = _decoder("cp1252", name)
        may_be_windows = may_be_windows and text.isascii()
        if len(text) > 4096 and not text.strip("\0"):
            raise _not_a_table(name)
        if piece is first:
            text = text.removeprefix("\ufeff")
            if len(_CONTROL.findall(text[:4096])) > max(2, len(text[:4096]) // 50):
                raise _not_a_table(name)
        text = line_ends.decode(text, final=not piece).replace("\0", "")
        line += text.count("\n")
        yield text


def _marked_encoding(start: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if start.startswith(mark):
            return encoding
    if start.startswith(codecs.BOM_UTF8):
        return "utf-8"
    # Without a mark, UTF-16 shows in the zero half of every digit and separator.
    even, odd = start[0:4096:2].count(0), start[1:4096:2].count(0)
    if max(even, odd) > len(start[:4096]) // 6 + 4 * min(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _decoder(encoding: str, name: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # Also refuses codecs that are not for text, such as "zip".
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise InputError(f"{name}: {quoted(encoding)} is not a known encoding.") from None


def _not_a_table(name: str) -> InputError:
    return InputError(f"{name} is not a table. CSV, TSV, gzip, workbooks and Parquet files are read.")


def _as_windows(piece: bytes, name: str, line: int, error: UnicodeError, allowed: bool) -> str:
    """Read as Windows-1252 a piece that is not UTF-8, unless UTF-8 letters came before it."""
    at = getattr(error, "start", 0)
    if len(_CONTROL.findall(piece[:4096].decode("latin-1"))) > len(piece[:4096]) // 20:
        raise _not_a_table(name)
    line += piece.count(b"\n", 0, at)
    advice = "name its encoding with --encoding (such as cp1250, cp1251, shift_jis or gbk)"
    try:
        text = piece.decode("cp1252") if allowed and piece[:at].isascii() else None
    except UnicodeDecodeError:
        text = None
    if text is None:
        raise InputError(
            f"{name}, line {line}: the text is damaged or in an unknown encoding. "
            f"Save the file as UTF-8, or {advice}."
        )
    word = re.split(r"[\s,;\"]", text[:at][-30:])[-1] + re.split(r"[\s,;\"]", text[at : at + 30])[0]
    note(
        f"{name} is not UTF-8, and is read as Windows-1252. "
        f"If {quoted(word)} on line {line} looks wrong, {advice}."
    )
    return text
