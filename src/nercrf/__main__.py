from nercrf.cli import main

main()
