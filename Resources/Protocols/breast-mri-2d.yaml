# For thick slices and lesions outlined on one slice: breast-mri's 107 features, with texture read within slices.
preparation:
  orientation: slices
  castToFloat: true
  adcUnits: true
setting:
  normalize: true
  normalizeScale: 100
  voxelArrayShift: 300
  binCount: 32
  resampledPixelSpacing: [1, 1, 0]
  interpolator: sitkLinear
  force2D: true
imageType:
  Original:
