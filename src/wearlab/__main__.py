from wearlab.cli.main import main

main()
