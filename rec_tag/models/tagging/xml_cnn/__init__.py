"""`xml_cnn`: a CNN for extreme multi-label classification."""
