"""Files, figures and reports, with no physics in them."""
