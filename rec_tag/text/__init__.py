"""Text to tensors, in ops that can be exported."""
