format: radreceptor-recipe
version: 1
title: Node by node, over many splits
credit: >-
  After "Dedicated Axillary MRI-Based Radiomics Analysis for the Prediction of Axillary Lymph Node Metastasis in
  Breast Cancer".

lesion_kind: node
clinical: ignore
normalisers: [none]
selection:
  - {step: near-zero-variance}
  - {step: redundancy, correlation: pearson, above: 0.95}
  - {step: elimination, keep: 20, folds: 5, repeats: 1, trees: 10}
classifiers:
  - {kind: forest, trees: 100, features_per_split: [sqrt, 0.75]}
tuning: {folds: 3, reselect: false}
validation: {folds: 5, repeats: 2}
analysis:
  kind: splits
  splits: 100
  icc_cutoffs: [0.75, 0.80, 0.90]
  minimum_voxels: 50
