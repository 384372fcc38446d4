"""Every verdict ever given, with what is needed to give it again."""
