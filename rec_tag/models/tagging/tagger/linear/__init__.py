"""`tagger --preset fast`: one sparse linear map from terms to tags."""
