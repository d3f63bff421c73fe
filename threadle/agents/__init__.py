"""The provider contract and the one runner of an agent call."""
