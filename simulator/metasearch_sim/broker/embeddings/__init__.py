"""Vectors for documents and queries: from an ONNX model or the user's own files, and the engine that searches them."""
