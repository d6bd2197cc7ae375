"""An API client for a live server, which records the edits that the server confirmed."""

import itertools
import json
import threading
from contextlib import contextmanager, suppress

import requests

from analysis.formats.export import export_collation
from analysis.simulate import Simulation, simulate


def build_simulated_tei(witness_count, unit_count):
    return export_collation(
        simulate(Simulation(witnesses=witness_count, units=unit_count), seed=5).collation, "tei", None
    )


class LiveApiClient:
    def __init__(self, site, username="editor"):
        self.site, self.token = site, site.run_command("token", username)
        self.confirmed_notes, self.error_responses = set(), []
        self._note_counter = itertools.count()

    def send_request(self, method, path, **kwargs):
        with requests.Session() as session:
            session.trust_env = False
            headers = {"Authorization": f"Bearer {self.token}"}
            return session.request(
                method, f"{self.site.url}/api/{path}", headers=headers, timeout=90, **kwargs
            )

    def request_json(self, path, method="GET", **kwargs):
        response = self.send_request(method, path, **kwargs)
        assert response.ok, response.text
        return response.json()

    def upload_collation(self, content, wait_seconds=0):
        return self.request_json(
            "traditions", "POST", files={"files": ("simulated.xml", content)}, params={"wait": wait_seconds}
        )

    def create_tradition(self, content):
        upload_status = self.upload_collation(content, wait_seconds=20)
        while not upload_status["finished"]:
            upload_status = self.request_json(
                f"uploads/{upload_status['url'].rpartition('/')[2]}", params={"wait": 20}
            )
        return upload_status["tradition"]

    def start_run(self, tradition_key, analysis_name, seed=1, **parameters):
        request_body = {"analysis": analysis_name, "seed": seed, "parameters": parameters}
        return self.request_json(f"traditions/{tradition_key}/runs", "POST", json=request_body)["key"]

    def edit_note(self, tradition_key):
        """Save a new note on the first unit. Return False if the server responds with an error."""
        note = f"Note {next(self._note_counter)}."
        response = self.send_request("GET", f"traditions/{tradition_key}/units", params={"limit": 1})
        if response.ok:
            unit = response.json()["items"][0]
            request_body = {"base_revision": unit["revision"], "note": note}
            response = self.send_request(
                "PATCH", f"traditions/{tradition_key}/stemma", params={"unit": unit["key"]}, json=request_body
            )
        if response.ok:
            self.confirmed_notes.add(note)
        else:
            self.error_responses.append(response)
        return response.ok

    @contextmanager
    def edit_in_background(self, tradition_key):
        stop_event = threading.Event()

        def run_edit_loop():
            while not stop_event.wait(0.5):
                with suppress(requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
                    self.edit_note(tradition_key)

        thread = threading.Thread(target=run_edit_loop)
        thread.start()
        try:
            yield
        finally:
            stop_event.set()
            thread.join()

    def load_stored_notes(self):
        graphs = self.site.execute_query("SELECT CAST(graph AS text) FROM traditions_localstemma")
        return {json.loads(graph)["note"] for (graph,) in graphs}
