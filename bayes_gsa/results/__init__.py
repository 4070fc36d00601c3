"""The labelled result, and what can be read from it."""
