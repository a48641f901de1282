"""The few of reward-kit's own rewards that the kit has under their names."""
