"""An agency's earthquakes and drills, with what seismic networks say of them."""
