from arboleda.cli import main

raise SystemExit(main())
