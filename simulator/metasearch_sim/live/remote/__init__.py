"""Engines that are HTTP servers, and recordings of their replies."""
