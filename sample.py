import sys

from unmask.cli import main

if __name__ == "__main__":
    sys.exit(main(["sample", *sys.argv[1:]]))
