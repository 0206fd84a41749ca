"""The server: a thin shell over `workflows.serve_desk`."""
