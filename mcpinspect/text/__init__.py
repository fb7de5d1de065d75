"""Untrusted text: hiding the secrets in it, showing it safely, and wording figures for people."""
