from rse.batch.cli import main

raise SystemExit(main())
