format: radreceptor-recipe
version: 1
title: Receptor status, comparing normalisers
credit: >-
  After "The Impact of Normalization Approaches to Automatically Detect Radiogenomic Phenotypes Characterizing
  Breast Cancer Receptors Status".

clinical: ignore
normalisers: [none, min-max, z-score, robust-z-score, log10, upper-quartile, quantile, whitening]
quantile_axis: feature
selection:
  - {step: rank-sum, alpha: 0.05}
  - {step: redundancy, correlation: spearman, above: 0.7, keep: 4}
subsets: combinations
resampling: smote
classifiers:
  - {kind: naive-bayes}
  - {kind: svm, kernel: poly, degree: [1, 2, 3, 4, 5]}
  - {kind: forest, leaf_size: [2, 8, 20]}
tuning: {folds: 3, reselect: false, choose: best}
validation: {folds: 5, repeats: 1}
analysis: {kind: normalisers, test_share: 0.4}
