"""Readers of dataset folders."""
