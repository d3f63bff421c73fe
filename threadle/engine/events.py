from threadle.store.events import *  # noqa: F403
