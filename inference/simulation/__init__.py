"""Made-up structures and earthquakes, recorded as a logger would record them."""
