# The 14 shape features, on the image's own grid.
preparation:
  orientation: LPS
featureClass:
  shape:
