"""Tables as people save them: layout, header, rows, time, and from those, traces."""
