"""The forms in which a study arrives: DICOM files, a DICOMDIR or a zip file. Nothing here needs pydicom."""

import shutil
import tempfile
import weakref
import zipfile
import zlib
from pathlib import Path

from RadReceptorLogic.errors import InputError

MAX_MEMBERS = 100_000
MAX_UNPACKED_BYTES = 16 << 30
FIRST_GROUPS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")
"""A DICOM file without a preamble begins with group 2 or 8."""


def is_dicom(path: Path) -> bool:
    """Tell from its first bytes whether a file may be DICOM."""
    with path.open("rb", buffering=0) as stream:
        start = stream.read(132)
    return len(start) == 132 and (start.endswith(b"DICM") or start.startswith(FIRST_GROUPS))


def is_dicomdir(path: Path) -> bool:
    """Tell the index of a DICOM disc, whose files lie in its folder."""
    return path.name.upper() == "DICOMDIR" and path.is_file()


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


class Unpacked:
    """A zip file's content. It is removed on `close`, and at the latest when nothing refers to it any more."""

    def __init__(self, path: Path) -> None:
        root = Path(tempfile.mkdtemp(prefix="radreceptor-unpacked-"))
        self.close = weakref.finalize(self, shutil.rmtree, root, ignore_errors=True)
        self.folder = root / "study"
        try:
            _unpack(path, self.folder)
        except BaseException:
            self.close()
            raise
        while len(inside := [one for one in self.folder.iterdir() if one.name != "__MACOSX"]) == 1:
            if not inside[0].is_dir():
                break
            self.folder = inside[0]


def _unpack(path: Path, folder: Path) -> None:
    folder.mkdir()
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            size = sum(member.file_size for member in members)
            if len(members) > MAX_MEMBERS or size > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"The zip file holds over {MAX_MEMBERS:,} files or {MAX_UNPACKED_BYTES >> 30} GB, the limits. "
                    "Unpack it, and give one examination's folder."
                )
            if size > shutil.disk_usage(folder).free:
                raise InputError("The temporary folder has no room for the zip file's content. Unpack it elsewhere.")
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise InputError("The zip file is damaged or cut short. Copy or download it again.") from None
    except (RuntimeError, NotImplementedError):
        raise InputError(
            "The zip file has a password, or is packed in an unusual way. Unpack it, and give the folder."
        ) from None
