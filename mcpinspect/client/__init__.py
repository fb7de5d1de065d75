"""mcpinspect as a client: reaching a target with the SDK, logging in, rerunning calls, and clients' configuration."""
