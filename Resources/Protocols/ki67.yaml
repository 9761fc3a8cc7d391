# The Ki-67 paper's 851 features: 14 of shape, and 93 on the original image and on each of 8 wavelet bands.
# The paper states no settings, so these are breast-mri's.
preparation:
  orientation: LPS
  castToFloat: true
  adcUnits: true
setting:
  normalize: true
  normalizeScale: 100
  voxelArrayShift: 300
  binCount: 32
  resampledPixelSpacing: [1, 1, 1]
  interpolator: sitkLinear
imageType:
  Original:
  Wavelet:
    wavelet: coif1
