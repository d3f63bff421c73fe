"""The `starter` pack of custom nodes: one folder each, for `threadle nodes import`."""
