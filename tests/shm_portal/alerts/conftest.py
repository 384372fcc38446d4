from tests.support.alerting import chief, later, mailbox, receiver, subscribe, world

__all__ = ["chief", "later", "mailbox", "receiver", "subscribe", "world"]
