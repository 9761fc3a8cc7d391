"""The one error that users see."""


class InputError(ValueError):
    """Something the user can put right. The message gives the cause, then the remedy.

    A message names a file by its role ("DCE phase 2", "the mask"), never by its path, which may hold a patient's name.
    """


class OutputExists(InputError):
    """An output would change a file that exists, and the user has not agreed to that."""

    def __init__(self, message: str = "") -> None:
        super().__init__(message or "An output exists already. Choose another name, or give --replace (replace=True).")


def describe(error: BaseException) -> str:
    """Word any failure for a user. Other libraries' messages can quote paths and DICOM tags, so they are left out."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"A file could not be read or written: {error.strerror}. Check the folder, its rights and free space."
    if isinstance(error, MemoryError):
        return "Memory ran out. Close other programs, or use a smaller image or table."
    return (
        f"RadReceptor failed unexpectedly ({type(error).__name__}). "
        "Set RADRECEPTOR_DEBUG=1 to see the details, and report them."
    )
