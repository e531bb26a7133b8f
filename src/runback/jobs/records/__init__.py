"""What this machine knows of its jobs, and each way in which a job's stage can change.

    sending ──accepted──▶ submitted ──ended──▶ ended ──settled──▶ final
     │   ▲                    ▲                  │
    held resent               └───seen_live──────┘    (a requeue)
     ▼   │
    held, over_limit

Any number of processes may use the records at once.
"""

from runback.jobs.records.database import Damaged, Records, open_records
from runback.jobs.records.migrations import RECORD
from runback.jobs.records.record import QueueHint, Record, Stage, new_token

__all__ = ["RECORD", "Damaged", "QueueHint", "Record", "Records", "Stage", "new_token", "open_records"]
