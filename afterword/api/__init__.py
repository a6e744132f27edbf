"""The public functions, which `afterword` exports. Each opens the home, runs a job and returns."""
