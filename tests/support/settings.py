"""The portal's settings, kept away from the user's data folder and from any real broker."""

import atexit
import os
import shutil
import tempfile

os.environ["SHM_DATA_DIR"] = tempfile.mkdtemp(prefix="shm-tests-")
os.environ["SHM_VERDICT_WORKERS"] = "1"  # for the servers that tests start
atexit.register(shutil.rmtree, os.environ["SHM_DATA_DIR"], ignore_errors=True)

from shm_portal.settings import *  # noqa: E402, F403
from shm_portal.settings import DATA_DIR, DATABASES, REST_FRAMEWORK  # noqa: E402

CELERY_BROKER_URL = "memory://"
REST_FRAMEWORK["TEST_REQUEST_DEFAULT_FORMAT"] = "json"
WHITENOISE_AUTOREFRESH = True  # or each test client would list every static file
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, because threads must meet the same locks as in service.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
else:
    DATABASES["default"]["TEST"] = {"NAME": f"shm_test_{os.getpid()}"}
