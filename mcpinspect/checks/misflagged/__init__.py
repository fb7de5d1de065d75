"""`misflagged`: tells a report of failure from content about failures.

`judge` is the way in. `envelope` reads JSON, `prose` sentences and `status` exit codes, HTTP statuses and stack traces.
`wording` holds the words, and `call` what the tool and its arguments say about whose words they are.
"""
