"""From functions of z to the mesh that resolves them."""
