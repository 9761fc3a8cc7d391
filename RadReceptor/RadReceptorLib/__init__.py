"""Everything that knows Slicer or Qt. Imports only what Slicer bundles."""
