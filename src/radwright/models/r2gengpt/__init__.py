"""R2GenGPT (arXiv 2309.09812): mapped image features in the prompt of a frozen language model."""

from radwright.models.r2gengpt.model import R2GenGPT

__all__ = ["R2GenGPT"]
