"""`itag`: an encoder-decoder that generates or copies tags."""
