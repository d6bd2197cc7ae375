"""A temporary Redis server on the loopback interface, with the options in docker-compose.yml."""

import subprocess

import redis

from tests.compose import get_service_command
from tests.polling import wait_until
from tests.ports import find_free_port


class RedisServer:
    def __init__(self):
        self.port = find_free_port()
        self.url = f"redis://127.0.0.1:{self.port}"

    def start(self, *extra_options):
        command = [*get_service_command("redis"), "--bind", "127.0.0.1", "--port", str(self.port)]
        self.process = subprocess.Popen([*command, *extra_options], stdout=subprocess.DEVNULL)
        wait_until(self._is_ready)

    def _is_ready(self):
        try:
            return redis.Redis.from_url(self.url).ping()
        except redis.ConnectionError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
