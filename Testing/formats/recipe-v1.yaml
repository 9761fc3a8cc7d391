format: radreceptor-recipe
version: 1
title: Ten features
selection:
  - {step: t-test, alpha: 0.05}
  - {step: redundancy, above: 0.9, keep: 10}
classifiers:
  - {kind: logistic, c: [0.1, 1]}
tuning: {folds: 3}
validation: {folds: 4, repeats: 1}
