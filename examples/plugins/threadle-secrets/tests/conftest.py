pytest_plugins = ["threadle.testing"]
