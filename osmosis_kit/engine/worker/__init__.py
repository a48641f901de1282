"""The engine's side in the processes that it starts. It needs the standard library alone.

parent - keeper - template - workers

The keeper runs no code of the user's, and cleans up when the parent goes. The template imports the
reward once, and workers are forked from it. Where forking after the import is not safe, the keeper
forks each worker, which imports the reward for itself.
"""
