"""How each tissue looks on fat-suppressed T2WI, DCE and DWI."""

from dataclasses import dataclass

import numpy as np

TIMES_S = (0.0, 60.0, 150.0, 270.0, 420.0)
B_VALUES = (0.0, 800.0)

PERSISTENT = np.array([0, 0.3, 0.6, 0.83, 1.0])
PLATEAU = np.array([0, 0.78, 0.98, 1.0, 0.98])
WASHOUT = np.array([0, 1.0, 0.95, 0.82, 0.7])
BLOOD = np.array([0, 1.0, 0.75, 0.62, 0.55])


@dataclass(frozen=True, eq=False)
class Tissue:
    t2_signal: float
    t1_signal: float
    enhancement: np.ndarray
    """This is the rise at each of TIMES_S, as a fraction of the pre-contrast signal."""
    adc_mm2_s: float

    def signals(self, sequence: str) -> np.ndarray:
        """Return the signal in each frame of a sequence."""
        frames = {
            "T2WI": [self.t2_signal],
            "DCE": self.t1_signal * (1 + self.enhancement),
            "DWI": 1.4 * self.t2_signal * np.exp(-self.adc_mm2_s * np.array(B_VALUES)),
        }
        return np.asarray(frames[sequence], np.float32)


FAT = Tissue(85, 105, 0.08 * PERSISTENT, 0.5e-3)
GLAND = Tissue(290, 270, 0.38 * PERSISTENT, 1.8e-3)
SKIN = Tissue(270, 270, 0.3 * PERSISTENT, 1.3e-3)
MUSCLE = Tissue(135, 260, 0.25 * PLATEAU, 1.45e-3)
BONE = Tissue(70, 130, 0.2 * PLATEAU, 0.6e-3)
LUNG = Tissue(18, 22, 0.9 * BLOOD, 2.0e-3)
MYOCARDIUM = Tissue(150, 240, 0.7 * WASHOUT, 2.2e-3)
HEART_BLOOD = Tissue(75, 210, 2.1 * BLOOD, 3.0e-3)
VESSEL = Tissue(440, 220, 2.4 * BLOOD, 2.6e-3)
NECROSIS = Tissue(760, 205, 0.22 * PERSISTENT, 2.1e-3)
NODE = (Tissue(460, 270, 1.9 * WASHOUT, 0.75e-3), Tissue(680, 250, 1.1 * PLATEAU, 1.1e-3))


def carcinoma(random: np.random.Generator) -> tuple[Tissue, Tissue]:
    """Draw one patient's tumour as its cellular and its stromal extreme, between which each voxel lies."""
    t2_signal, peak, adc_mm2_s = np.array([500, 1.7, 1.02e-3]) * random.uniform(0.88, 1.12, 3)
    curve = WASHOUT + random.uniform(0, 0.5) * (PLATEAU - WASHOUT)
    return (
        Tissue(0.62 * t2_signal, 275, 1.4 * peak * curve, 0.62 * adc_mm2_s),
        Tissue(1.38 * t2_signal, 245, 0.66 * peak * (PLATEAU + PERSISTENT) / 2, 1.36 * adc_mm2_s),
    )
