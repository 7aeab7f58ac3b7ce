"""`dcn`: the Deep & Cross Network."""
