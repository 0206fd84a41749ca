"""R2GenGPT (arXiv 2309.09812): mapped image features in the prompt of a frozen language model."""
