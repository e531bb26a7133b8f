"""Start the site to try things by hand: python -m tests.site [COMMAND...]

The command, or else a shell, runs with a RUNBACK_HOME in which the site is the default cluster. The site ends with it.
`$SITE/admin COMMAND...` runs as root on the login node, and `ssh -F $SITE/ssh_config hpc` logs in as the user.
"""

import os
import shlex
import subprocess
import sys

from tests.site.fixtures import configure_site
from tests.site.machines import running_site

with running_site() as site:
    home, admin = site.folder / "runback", site.folder / "admin"
    home.mkdir()
    configure_site(site, home)
    admin.write_text(f'#!/bin/sh\nexec {shlex.join(site.enter_login)} "$@"\n')
    admin.chmod(0o755)
    print(f"export SITE={site.folder} RUNBACK_HOME={home}", flush=True)
    environment = {**os.environ, "SITE": str(site.folder), "RUNBACK_HOME": str(home)}
    sys.exit(subprocess.call(sys.argv[1:] or ["bash"], env=environment))
