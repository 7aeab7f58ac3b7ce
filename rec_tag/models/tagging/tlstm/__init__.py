"""`tlstm`: an LSTM with topical attention."""
