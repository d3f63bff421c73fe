"""The routes of the API: thin shells round the actions of the core."""
