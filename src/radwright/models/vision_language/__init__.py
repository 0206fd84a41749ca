"""Pretrained models that read images and write text, tuned through LoRA."""
