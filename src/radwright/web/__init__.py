"""The server: a thin shell over `workflows.serving.desk`."""
