"""This package turns MRML nodes into plain values and back, and keeps the state that is saved with the scene."""
