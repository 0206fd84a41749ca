"""Summarisers: findings in, impression out."""
