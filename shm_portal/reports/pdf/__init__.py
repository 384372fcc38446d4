"""Text, tables and plots on paper."""
