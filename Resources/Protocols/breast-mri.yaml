# The default: 107 features on 1 mm voxels. MRI has no fixed unit, so grey levels are a fixed number, as IBSI advises.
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
