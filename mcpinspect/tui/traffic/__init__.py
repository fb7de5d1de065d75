"""The main screen: status, the list of exchanges, the detail pane and the replay timeline."""
