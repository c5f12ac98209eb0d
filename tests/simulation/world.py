"""The world of one simulated process: its clock, its client and its browser."""

import asyncio

from tests.simulation.browser import Browser
from tests.simulation.server import Client
from tornado_crawl.engine.world import World
from tornado_crawl.model.clock import Clock


class SimulatedWorld(World):
    def __init__(self, server, chance):
        self.clock = Clock(asyncio.get_running_loop().now, seed=chance.getrandbits(64))
        self.client = Client(server)

    def cores(self):
        return 1  # so that no child process is started

    def open_source(self, plan, connections, staggers, say):
        return self.client

    def check_browser(self, plan):
        pass

    def open_browser(self, plan, source, loader, say):
        return Browser(loader, self.client)
