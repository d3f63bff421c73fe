"""What the routes do for the canvas, apart from HTTP."""
