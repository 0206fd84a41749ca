"""EKAGen: Bu et al., "Instance-level Expert Knowledge and Aggregate Discriminative Attention for
Radiology Report Generation", CVPR 2024."""
