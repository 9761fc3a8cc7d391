"""Writing one image or mask for a test."""

from RadReceptorLogic.imaging import writing as images
from RadReceptorLogic.outputs import writing


def write_image(image, path, header=None, compress=False):
    with writing(replace=True) as outputs:
        images.write_image(outputs, image, path, header, compress)


def write_lesions(lesions, reference, path):
    with writing(replace=True) as outputs:
        images.write_lesions(outputs, lesions, reference, path)
