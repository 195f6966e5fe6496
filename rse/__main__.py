from rse.cli import main

raise SystemExit(main())
