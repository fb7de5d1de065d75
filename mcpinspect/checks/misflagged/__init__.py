"""`misflagged`: tells a report of failure from content about failures.

`judge` is the way in. `envelope` reads JSON, `prose` sentences, and `status` exit codes, HTTP statuses and stack
traces. `vocabulary` and `wording` hold the language, and `call` what the tool and its arguments say about whose words a
result holds.
"""
