format: radreceptor-recipe
version: 1
title: Rad-score and nomogram, comparing sequences
credit: >-
  After Gao et al., "Machine Learning with Multiparametric MRI-based Radiomics Models for Preoperative Prediction of
  Ki-67 Status in Luminal Breast Cancer", doi:10.21203/rs.3.rs-3557175/v1.

minimum_icc: 0.75
clinical: nomogram
normalisers: [z-score]
selection:
  - {step: t-test, alpha: 0.05}
  - {step: lasso, folds: 5}
classifiers:
  - {kind: logistic}
tuning: {folds: 5}
validation: {folds: 5, repeats: 2}
analysis:
  kind: signatures
  test_share: 0.3
  classifiers:
    - {kind: logistic, c: [0.1, 1]}
    - {kind: forest, leaf_size: [1, 5]}
    - {kind: svm, kernel: rbf, c: [0.3, 1, 3]}
    - {kind: mlp}
