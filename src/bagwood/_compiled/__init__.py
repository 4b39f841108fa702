"""What all compiled code shares: Numba's options, the vector type and the random generator."""
