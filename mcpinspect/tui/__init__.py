"""The terminal interface. It draws a Workspace and holds no logic of its own about traffic or contracts.

Lists and payloads use Textual's Line API, so only visible lines are drawn. Wire text reaches the screen only through
`text.safe` and inside a rich `Text`, never as markup.
"""
