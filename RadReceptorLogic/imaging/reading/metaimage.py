"""Checking a packed MetaImage. ITK hands back whatever it had unpacked when it met damage."""

import zlib
from pathlib import Path

CHUNK_BYTES = 2**16
ZLIB_OR_GZIP = zlib.MAX_WBITS | 32


def check_packed_voxels(path: Path) -> None:
    """Raise zlib.error or EOFError unless the voxels unpack to their end and match their checksum."""
    fields = {}
    with path.open("rb") as stream:
        while "ElementDataFile" not in fields and (line := stream.readline()):
            name, _, value = line.decode(errors="replace").partition("=")
            fields[name.strip()] = value.strip()
        offset = stream.tell()
    if not fields.get("CompressedData", "").lower().startswith(("t", "1")):
        return
    if (source := fields.get("ElementDataFile", "LOCAL")).upper() != "LOCAL":
        path, offset = path.parent / source, 0
    unpacker = zlib.decompressobj(ZLIB_OR_GZIP)
    with path.open("rb") as stream:
        stream.seek(offset)
        while not unpacker.eof:
            if not (chunk := stream.read(CHUNK_BYTES)):
                raise EOFError
            unpacker.decompress(chunk)
