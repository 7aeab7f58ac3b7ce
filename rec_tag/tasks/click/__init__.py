"""The click task: which of these items will this user click?"""
