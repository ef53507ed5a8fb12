import sys

from backscope.cli import main

sys.exit(main())
