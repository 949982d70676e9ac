"""Settings, job records, queues, the blob store, the warm worker and the supervisor."""
