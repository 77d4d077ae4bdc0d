"""A scenario's broker and engines, answering any text for `search` and `serve`."""
