"""The personalisers that a new one should beat, and two controls that are not personal at all."""
