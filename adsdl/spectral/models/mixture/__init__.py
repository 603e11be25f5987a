"""The default model: warped templates and sums of peaks, averaged by their evidence."""
