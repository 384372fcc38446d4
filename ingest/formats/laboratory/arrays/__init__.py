"""Named arrays, as MAT, HDF5 and NumPy files hold them."""
