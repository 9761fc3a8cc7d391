import pytest

from RadReceptorLogic.imaging.reading.names import guess_kind, guess_sequence, named_b_value, phase_order

NAMES = {
    "T2WI": [
        "t2",
        "T2W_SPAIR",
        "3: Ax T2 FSE",
        "t2_tirm_tra",
        "AX STIR",
        "eT2W_TSE",
        "B012_T2",
        "sub-01_T2w",
        "ser4_t2",
    ],
    "DCE": [
        "dce0_pre",
        "Ph2/ax 3d dyn",
        "t1_fl3d_tra_dynaVIEWS",
        "Ax Vibrant MultiPhase",
        "PostContrast1",
        "T1_pre",
        "dce_t2",
    ],
    "DWI": ["dwi_b800", "ep2d_diff_tra_TRACEW", "b1000", "Ax DWI"],
    "ADC": ["5: ADC [mm2/s*]", "ep2d_diff_tra_ADC", "dADC", "Apparent Diffusion Coefficient (mm2/s)"],
    None: ["mask_t2", "dce1_SUB", "dyn MIP", "Sagittal-IR_3DFGRE: SER", "t1_tse", "patient2", "Localizer", "eADC", ""],
}


@pytest.mark.parametrize(("name", "sequence"), [(name, sequence) for sequence in NAMES for name in NAMES[sequence]])
def test_a_sequence_is_guessed_from_scanners_names(name, sequence):
    assert guess_sequence(name) == sequence


def test_phases_are_ordered_by_number_with_pre_contrast_first():
    assert phase_order(["post10", "post2", "pre", "post1"]) == [2, 3, 1, 0]


@pytest.mark.parametrize(("name", "b"), [("dwi_b0", 0), ("DWI b=800", 800), ("dwi_b0_b800", None), ("dwi2", None)])
def test_a_name_gives_a_b_value_only_if_it_holds_one(name, b):
    assert named_b_value(name) == b


def test_a_name_says_whether_a_lesion_is_a_lymph_node():
    assert {guess_kind(name) for name in ["Lymph node", "axillary_LN2", "LymphNode", "Node 3", "GTVn"]} == {"node"}
    assert {guess_kind(name) for name in ["Tumor", "Nodule", "Segment_1", "node-positive tumour"]} == {"tumour"}
