from lmnet.cli.app import main

main()
