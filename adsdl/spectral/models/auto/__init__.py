"""The default reconstruction: physical units and smooth models, averaged by their evidence."""
