"""The part of the validator that runs beside the reward, in a worker. Standard library only."""
