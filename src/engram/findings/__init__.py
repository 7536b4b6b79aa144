"""The rules that judge memories beyond their syntax."""
