from sosproof.cli import main

main()
