"""The `arboleda` command."""
