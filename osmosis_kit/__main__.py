from osmosis_kit.cli.main import main

main()
