"""A user's repository: its layout, snapshots of its commits, scaffolding and hooks."""
