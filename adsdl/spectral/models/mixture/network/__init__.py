"""The one forward and backward of the default: a layer of units, each a template that moves."""
