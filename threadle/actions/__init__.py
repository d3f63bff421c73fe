"""Each user action as one typed function. Commands and scripts are thin shells round these."""
