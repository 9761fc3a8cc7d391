"""The voxel size that ImageJ or an OME writer leaves in a TIFF stack. ITK reads neither."""

import math
import re
from pathlib import Path

DESCRIPTION, X_RESOLUTION, Y_RESOLUTION = 270, 282, 283
MM_IN = {"cm": 10.0, "mm": 1.0, "um": 1e-3, "µm": 1e-3, "micron": 1e-3, "microns": 1e-3, "\\u00B5m": 1e-3}


def tiff_spacing_mm(path: Path, pages: int) -> tuple[float, ...] | None:
    """Read the spacing of a stack whose pages are the slices of one volume, or return None if it states none."""
    from PIL import TiffImagePlugin  # Slicer's own process may lack it.

    try:
        with TiffImagePlugin.TiffImageFile(path) as file:
            tags = dict(file.tag_v2)
        text = str(tags[DESCRIPTION]).encode("latin-1").decode(errors="replace")
        if text.startswith("ImageJ="):
            fields = dict(re.findall(r"(\w+)=(.*)", text))
            # ImageJ leaves out a spacing of 1, but so does a writer that knows none.
            sizes = 1 / float(tags[X_RESOLUTION]), 1 / float(tags[Y_RESOLUTION]), float(fields["spacing"])
            units, slices = [fields.get(f"{axis}unit", fields["unit"]) for axis in "xyz"], fields["slices"]
        else:
            fields = dict(re.findall(r'(\w+)="([^"]*)"', text))
            sizes = float(fields["PhysicalSizeX"]), float(fields["PhysicalSizeY"]), float(fields["PhysicalSizeZ"])
            units, slices = [fields.get(f"PhysicalSize{axis}Unit", "um") for axis in "XYZ"], fields["SizeZ"]
        spacing_mm = tuple(size * MM_IN[unit] for size, unit in zip(sizes, units, strict=True))
        return spacing_mm if int(slices) == pages and all(0 < step < math.inf for step in spacing_mm) else None
    except (KeyError, ValueError, TypeError, ZeroDivisionError, SyntaxError, OSError):
        return None
