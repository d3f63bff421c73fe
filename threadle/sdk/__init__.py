"""Helpers that several plugins share. The core never imports them."""
