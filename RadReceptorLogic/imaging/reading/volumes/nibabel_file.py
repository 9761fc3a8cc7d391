"""NIfTI, Analyze, MGH, MINC 1, PAR/REC and AFNI files, through nibabel.

ITK reads some of these, but turns NaN into 0, takes a cut file for whole, and refuses the slightest shear.
"""

import logging
import math
import warnings
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from isal import igzip
from nibabel.analyze import AnalyzeImage
from nibabel.nifti1 import Nifti1Pair
from nibabel.openers import ImageOpener
from nibabel.volumeutils import array_from_file

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
REVERSED_AXES = [2, 1, 0, 3]
MM_IN = {1: 1000.0, 3: 0.001}
"""These are NIfTI's codes for metres and micrometres."""

nibabel.imageglobals.logger.setLevel(logging.CRITICAL)  # It would print each header field that it repairs.


class NibabelFile:
    """A file whose header nibabel has read. Any failure is one of nibabel's many kinds of error."""

    def __init__(self, path: Path) -> None:
        with warnings.catch_warnings(action="ignore"):
            image: Any = nibabel.load(path, mmap=False)
        self._image = image
        shape = image.shape
        self._frames_first = isinstance(self._image, nibabel.Minc1Image) and len(shape) > 3
        self.shape: tuple[int, ...] = tuple(map(int, (*shape[1:], shape[0]) if self._frames_first else shape))
        self.stored: np.dtype = image.get_data_dtype()

    def placements(self) -> list[np.ndarray]:
        """List the matrices from (k, j, i, 1) to LPS that the header states, with nibabel's choice first."""
        affines, scale = [self._image.affine], 1.0
        if isinstance(self._image, Nifti1Pair):
            header = self._image.header
            scale = MM_IN.get(int(header["xyzt_units"]) % 8, 1.0)
            if header["sform_code"] and header["qform_code"]:
                affines.append(header.get_qform())
        return [np.diag([scale, scale, scale, 1]) @ RAS_TO_LPS @ affine[:, REVERSED_AXES] for affine in affines]

    @property
    def states_position(self) -> bool:
        """Without a position in the file, each library makes up its own."""
        if isinstance(self._image, Nifti1Pair):
            return bool(self._image.header["sform_code"] or self._image.header["qform_code"])
        return not isinstance(self._image, AnalyzeImage)

    def frames(self) -> list[np.ndarray]:
        """Read each frame as [k, j, i], in real values."""
        size, count = (*self.shape, 1, 1)[:3], math.prod(self.shape[3:])
        if isinstance(self._image, AnalyzeImage):
            frames = self._frames_in_turn(size, count)
        else:
            voxels = np.asarray(self._image.dataobj)
            voxels = np.moveaxis(voxels, 0, -1) if self._frames_first else voxels
            frames = list(voxels.reshape((*size, count), order="F").T)
        return [frame.astype(frame.dtype.newbyteorder("="), copy=False) for frame in frames]

    def _frames_in_turn(self, size: tuple[int, ...], count: int) -> list[np.ndarray]:
        """Read NIfTI or Analyze voxels from one stream. ISA-L unpacks twice as fast as gzip."""
        proxy, name = self._image.dataobj, self._image.file_map["image"].filename
        start = proxy.offset
        if isinstance(self._image, nibabel.Nifti1Image):  # Some writers leave the offset at 0.
            start = max(start, self._image.header.single_vox_offset)
        frames = []
        stream: Any = igzip.open(name) if name.lower().endswith(".gz") else ImageOpener(name)
        with stream:
            for index in range(count):
                offset = start + index * math.prod(size) * self.stored.itemsize
                voxels = array_from_file(size, self.stored, stream, offset, mmap=False).T
                if (proxy.slope, proxy.inter) != (1, 0):
                    real = voxels.astype(float) * proxy.slope + proxy.inter
                    voxels = real.astype(np.promote_types(self.stored, np.float32))
                frames.append(voxels)
            stream.read(1)  # Reaching the end makes gzip verify its checksum.
        return frames
