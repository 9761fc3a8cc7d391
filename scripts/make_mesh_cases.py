"""Write the marching-cubes triangles that the shape kernel uses. Needs scikit-image, which the product does not."""

import json
from pathlib import Path

import numpy as np
import skimage
from skimage.measure import marching_cubes

TARGET = Path(__file__).resolve().parents[1] / "Resources" / "Meshes" / "marching-cubes.json"


def triangles(case: int) -> np.ndarray:
    """Corner (k, j, i) is inside if bit 4k + 2j + i of the case is set. Triangles face outwards."""
    cube = (case >> np.arange(8) & 1).reshape(2, 2, 2)
    if cube[1, 1, 0]:
        # As in Lorensen and Cline's method and in PyRadiomics, a case shares its triangles with its complement.
        return triangles(255 - case)[:, ::-1]
    if not cube.any():
        return np.zeros((0, 3, 3), int)
    vertices, faces, _, _ = marching_cubes(cube.astype(float), 0.5, method="lorensen")
    return np.rint(2 * vertices[faces[:, ::-1]]).astype(int)


if __name__ == "__main__":
    content = {
        "credit": f"Lorensen and Cline 1987, as computed by scikit-image {skimage.__version__} (BSD-3-Clause)",
        "unit": "half voxels, as (k, j, i)",
        "cases": [triangles(case).tolist() for case in range(256)],
    }
    TARGET.write_text(json.dumps(content, separators=(",", ":")) + "\n", encoding="utf-8")
