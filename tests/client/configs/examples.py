"""One file for each client, as people write them. Each has a stdio server `local` and a URL server `remote`."""

import sys

from mcpinspect.cli import run

SETTINGS = {"darwin": "Library/Application Support", "win32": "AppData"}.get(sys.platform, ".config")
TOKEN = "tok-5f1e9c77aa"

FILES = {
    "Claude Desktop": (
        f"{SETTINGS}/Claude/claude_desktop_config.json",
        """{
  "mcpServers": {
    "local": {
      "command": "npx",
      "args": [
        "-y",
        "shop"
      ],
      "env": {"SHOP": "tok-5f1e9c77aa"}
    },
    "remote": {"url": "https://shop.example/mcp", "headers": {"X-Shop": "tok-5f1e9c77aa"}}
  },
  "globalShortcut": "Alt+Space"
}
""",
    ),
    "Claude Code": (
        ".claude.json",
        '{"numStartups":12345678901234567890,"mcpServers":{"local":{"type":"stdio","command":"npx","args":["-y","shop"]'
        ',"env":{}},"remote":{"type":"sse","url":"${SHOP_URL:-https://shop.example/mcp}","headers":{"X-Shop":"${SHOP}"}}}}',
    ),
    "Cursor": (
        ".cursor/mcp.json",
        """{
\t"mcpServers": {
\t\t"local": { "args": [ "-y", "shop" ], "command": "n\\u0070x" },
\t\t"remote": {
\t\t\t"url": "https:\\/\\/shop.example\\/mcp",
\t\t\t"env": {},
\t\t\t"headers": { "X-Shop": "${env:SHOP}" }
\t\t}
\t}
}""",
    ),
    "VS Code": (
        f"{SETTINGS}/Code/User/mcp.json",
        """// My servers: "local" and { the other }
{
    "inputs": [],
    "servers": {
        /* "local": {"command": "old"}, */
        "local": {
            "type": "stdio",
            "command": "npx", // from the PATH
            "args": [ // quietly
                "-y",
                "shop", // the package
            ],
        },
        "remote": {
            "type": "http",
            "url": /* staging */ "https://shop.example/mcp",
            "headers": {
                // rotate in May
                "X-Shop": "${env:SHOP}",
            },
        },
    },
}
""",
    ),
    "Codex": (
        ".codex/config.toml",
        """model = "o9" # the usual

[mcp_servers.local]
command = 'npx'   # from the PATH
args = [
  "-y", # quietly
  'shop',
]

[mcp_servers."remote"]
url = "https://shop.example/mcp"
tool_timeout_sec = 90

[profiles.fast]
notes = '''
[mcp_servers.local]
command = "decoy"'''

[mcp_servers.remote.env_http_headers] # by name
X-Shop = "SHOP"
""",
    ),
    "Gemini CLI": (
        ".gemini/settings.json",
        """{
  "mcpServers": {
    "local": {"command": "npx", "args": ["-y", "shop"], "timeout": 30000},
    "remote": {"httpUrl": "https://shop.example/mcp", "headers": {"X-Shop": "$SHOP"}, "trust": true}
  }
}
""",
    ),
    "Windsurf": (
        ".codeium/windsurf/mcp_config.json",
        """{"mcpServers": {
  "local": {"command": "npx", "args": ["-y", "shop"], "disabledTools": []},
  "remote": {"headers": {"X-Shop": "${env:SHOP}"}, "serverUrl": "https://shop.example/mcp"}
}}
""",
    ),
    "Zed": (
        f"{'AppData' if sys.platform == 'win32' else '.config'}/zed/settings.json",
        """// Zed settings
{
  "theme": "Öne Dark ✨",
  "context_servers": {
    "an-extension": {"source": "extension", "settings": {}},
    "local": {"command": {"path": "npx", "args": ["-y", "shop"], "env": null}, "settings": {}},
    "remote": {"url": "https://shop.example/mcp", "headers": {"X-Shop": "tok-5f1e9c77aa"},},
  },
}
""",
    ),
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def install(home, client):
    place, text = FILES[client]
    return write(home / place, text)


def command(*words):
    assert run([str(word) for word in words]) == 0
