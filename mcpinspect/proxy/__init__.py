"""The path that every call takes, and the shells that put it between a client and a server.

    ledger.py   which contracts are pinned, live and known to the client, and so which calls may pass
    gate.py     the flow of frames: checks, holds, refusals; with survey.py, openings.py and repairs.py, free of I/O
    desk.py     the gate's I/O: lockfile, recording, stderr
    relay.py    threads between a byte stream and an upstream (process.py, or one from the client package)
    reverse.py  the HTTP reverse proxy, with line.py, passage.py and inquiry.py
    front.py    HTTP in front of any byte stream, with switchboard.py
    mock.py     a server made from a recording, which script.py looks answers up in

The stdio path imports neither the SDK, nor Textual, nor asyncio.
"""
