"""The limits that the propagation studies are held to, on signals made with NumPy alone."""
