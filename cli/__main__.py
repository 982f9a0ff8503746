import sys

from engross.cli import main

sys.exit(main())
