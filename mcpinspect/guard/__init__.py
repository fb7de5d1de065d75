"""For server authors: tools that never fail silently, under mcp 2.x or fastmcp.

@server.tool()
@guarded(reconnect=connect, timeout=10)
def get_order(order_id: int) -> str: ...
"""

from mcpinspect.guard.arguments import refuse_unknown_arguments
from mcpinspect.guard.decorator import guarded
from mcpinspect.guard.fatal import FatalError

__all__ = ["FatalError", "guarded", "refuse_unknown_arguments"]
