"""Kernel ridge and support vector regression."""
