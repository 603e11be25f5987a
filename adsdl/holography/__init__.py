"""From meson masses to a holographic geometry."""
