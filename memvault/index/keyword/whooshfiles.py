"""Writes a shard's Whoosh index, and lists its terms. This is the only module that imports Whoosh.

Whoosh's own writer is slow, because it takes postings one at a time. Here all of a term's postings are written as one
block, whose pickle holds plain arrays. Whoosh reads that like any other block, and `shard` reads the arrays directly.
"""

import pickle
import struct
import warnings
import zlib
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from memvault.index.corpus import Ints
from memvault.index.keyword.inversion import InvertedIndex

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # Whoosh's source predates Python's warnings about escapes and `is`
    from whoosh import fields, formats, index
    from whoosh.codec.whoosh3 import WHOOSH3_HEADER_MAGIC, W3Codec, W3TermInfo
    from whoosh.filedb.filestore import FileStorage
    from whoosh.filedb.filetables import crc_hash

FIELD = "text"

# The pickle of `(array("H", gaps), counts, None)`, around the two byte strings and their lengths.
_BEFORE, _BETWEEN, _AFTER = b"\x80\x03carray\narray\nX\x01\x00\x00\x00HB", b"\x86RB", b"N\x87."
_LENGTH = struct.Struct("<I").pack
_BLOCK_LENGTH = struct.Struct("!i").pack
_TERM_INFO = struct.Struct(W3TermInfo._struct.format + "qi").pack
_CRC_HASH = 1


def write(folder: Path, inverted: InvertedIndex) -> tuple[str, Ints, Ints]:
    """Write the index, and return the name of the postings file and each term's offset in it and checksum."""
    schema = fields.Schema(**{FIELD: fields.FieldType(formats.Existence(), analyzer=None)})
    created = index.create_in(str(folder), schema)
    writer = created.writer()
    for _ in inverted.lengths:
        writer.add_document()
    places, checksums = _write_terms(writer.fieldwriter, inverted) if inverted.terms else ([], [])
    writer.commit()
    segment = writer.get_segment()
    compound = segment.open_compound_file(created.storage)
    start = compound.range(segment.make_filename(W3Codec.POSTS_EXT))[0]
    compound.close()
    return (
        segment.make_filename(segment.COMPOUND_EXT),
        np.array(places, np.int64) + start,
        np.array(checksums, np.int64),
    )


def _write_terms(writer: Any, inverted: InvertedIndex) -> tuple[list[int], list[int]]:
    """Write one block for each term, and return the offset and the checksum of each block's arrays."""
    starts, ends, documents = inverted.bounds[:-1], inverted.bounds[1:], inverted.documents
    differences = np.diff(documents, prepend=np.uint16(0))
    differences[starts] = documents[starts]
    gaps, counts = differences.tobytes(), inverted.counts.tobytes()
    totals = np.add.reduceat(inverted.counts, starts, dtype=np.int64)
    highest = np.maximum.reduceat(inverted.counts, starts)
    columns = [column.tolist() for column in (starts, ends, totals, highest, documents[starts], documents[ends - 1])]
    table, file = writer._tindex, writer._postfile
    writer._fieldmap[FIELD] = 0
    table.hashfn = crc_hash  # a third of the time of the default, MD5; the file's header names it
    table.dbfile.seek(len(WHOOSH3_HEADER_MAGIC))
    table.dbfile.write_byte(_CRC_HASH)
    table.dbfile.seek(0, 2)
    places, checksums, offset = [], [], 0
    for term, start, end, total, most, first, last in zip(inverted.terms, *columns, strict=True):
        size = end - start
        head = pickle.dumps((size, last, most, 0, 0, 0), 2) + _BEFORE + _LENGTH(2 * size)
        arrays = gaps[2 * start : 2 * end] + _BETWEEN + _LENGTH(size) + counts[start:end]
        length = len(head) + len(arrays) + len(_AFTER)
        block = WHOOSH3_HEADER_MAGIC + _BLOCK_LENGTH(-length) + head + arrays + _AFTER  # negative: the last block
        file.write(block)
        table.add(b"\0\0" + term, _TERM_INFO(0, total, size, 0, 0, most, first, last, offset, len(block)))
        offset += len(block)
        places.append(offset - len(arrays) - len(_AFTER))
        checksums.append(zlib.crc32(arrays))
    return places, checksums


def open_reader(folder: Path) -> Any:
    # Whoosh copies a mapped file whole into memory.
    return FileStorage(str(folder), supports_mmap=False).open_index().reader()


def starting_with(reader: Any, prefix: str, limit: int) -> list[str]:
    found = reader.expand_prefix(FIELD, prefix) if reader.indexed_field_names() else ()
    return [term.decode() for term in islice(found, limit)]
