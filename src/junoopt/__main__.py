from junoopt.cli import main

main()
