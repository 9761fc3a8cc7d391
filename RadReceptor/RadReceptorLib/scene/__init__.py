"""MRML nodes to plain values and back: state, overlays and the console API."""
