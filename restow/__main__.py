from restow.cli import main

main()
