"""`rnn`: a recurrent net over the history and the candidate."""
