"""Instructions that a program can verify, as IFEval defines them."""
