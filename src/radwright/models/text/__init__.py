"""What the families that stand on a transformers text model share."""
