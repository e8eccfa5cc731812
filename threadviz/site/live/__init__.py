"""What runs in the browser's worker. It has NumPy, but no Numba, no libclang, no Pillow and no threads."""
