format: radreceptor-recipe
version: 1
title: General purpose

# Well above the 0.75 that each prediction is checked against, since single lesions vary around the cohort's ICC.
minimum_icc: 0.9
log_skewed: true
normalisers: [z-score]
selection:
  - {step: rank-sum, alpha: 1}
  - {step: volume-first}
  - {step: redundancy, above: 0.95, keep: 20}

# Radiomic signals are mostly weak and spread out, so the first candidate is a strongly penalised regression on
# 20 features. Fewer features, a lighter penalty or a forest take its place only when clearly better.
subsets: [20, 4]
classifiers:
  - {kind: logistic, c: [0.02, 0.5], volume_weight: 4}
  - {kind: forest, leaf_size: [5]}
tuning: {folds: 5, choose: first-unless-beaten}
validation: {folds: 5, repeats: 3}
