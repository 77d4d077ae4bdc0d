"""What changes users overnight."""
