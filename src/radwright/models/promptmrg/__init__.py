"""PromptMRG: Jin et al., "Diagnosis-Driven Prompts for Medical Report Generation", AAAI 2024."""
