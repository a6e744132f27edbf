"""The weights that ship with afterword, and the code that runs them. `training/` fits them."""
