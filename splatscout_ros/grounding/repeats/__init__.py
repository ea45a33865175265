"""Answers a repeated question from memory, unless something new could change the answer."""
