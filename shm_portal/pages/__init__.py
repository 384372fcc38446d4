"""The web pages: views, forms and drawings. Every write goes through `triage.actions`."""
