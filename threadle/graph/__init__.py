"""The graph document: its model, value types, frames, params and portable form. No I/O."""
