from mcpinspect.cli import main

main()
