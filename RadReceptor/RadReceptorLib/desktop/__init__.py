"""What only desktop Slicer has: the Segment Editor, Sample Data and installing dependencies."""
