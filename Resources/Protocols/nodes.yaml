# The axillary node paper's settings: bias-field correction, normalisation, a bin width of 10 and no resampling.
# The paper names neither its correction method nor its scale: N4 and 100 are our choices.
preparation:
  orientation: LPS
  biasField: N4
  castToFloat: true
  adcUnits: true
setting:
  normalize: true
  normalizeScale: 100
  voxelArrayShift: 300
  binWidth: 10
imageType:
  Original:
