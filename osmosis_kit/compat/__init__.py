"""Other libraries' names and conventions, adapted to the contract."""
