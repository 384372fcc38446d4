"""Training for one site: its simulated twin and its own records fine-tune the present weights."""
