from . import ate as ate
from . import bandit as bandit
from . import policy as policy
from .errors import InputError as InputError
from .running import run as run
from .study.execution.batches import per_replication as per_replication
