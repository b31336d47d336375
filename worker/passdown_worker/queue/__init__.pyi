from .celery_app import app as app
from .celery_app import run_worker as run_worker
from .private import private_worker as private_worker
