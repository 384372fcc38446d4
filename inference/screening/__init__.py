"""What is looked for in a whole record, however long, before any part of it is assessed."""
