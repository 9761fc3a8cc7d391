"""A case and its lesions: reading, geometry, preparation and outlining."""
