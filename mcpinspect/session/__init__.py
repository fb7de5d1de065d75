"""Recordings made searchable: a compact index of exchanges, their findings, statistics and the filter language.

Payloads stay on disk. Live view, replay and report all read a Session, which is why they agree.
"""
