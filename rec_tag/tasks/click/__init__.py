"""The click task: which of these items will this reader click?"""
