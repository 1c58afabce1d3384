"""The pieces of the generated tf2_support.py. Only `migrator.bundle` reads them; the tool never imports them."""
