import sys

from .cli import main

if __name__ == "__main__":  # a worker's process imports this module too
    sys.exit(main())
