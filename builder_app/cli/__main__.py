from builder_app.cli import main

main()
