"""The formats of data-acquisition and analysis programs."""

from ingest.formats.laboratory import hdf5, lvm, matlab, npy, tdms, uff

FORMATS = (tdms, uff, lvm, matlab, hdf5, npy)  # a MAT v7.3 file is HDF5 too
