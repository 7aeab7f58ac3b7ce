"""Files, downloads and generated samples as checked tables. No TensorFlow here."""
