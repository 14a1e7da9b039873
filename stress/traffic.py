"""Clients that send mixed traffic, and remember what the server acknowledged."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx

from tests.server import CAR_FEATURES, CARS, answer

ROW = [120, 2, 380]
RECIPE = {"target": "mpg", "features": CAR_FEATURES}
SLOW = {
    "kind": "linear",
    "solver": {
        "kind": "gradient_descent",
        "batch_size": 1,
        "iterations": 3000,
        "learning_rate": 1e-3,
    },
}
# Of datasets and of models, for each client. The cap is what lets memory be expected to stay flat.
MAX_KEPT = 20


class Client:
    """Touches only what it made itself, so that it always knows what must exist."""

    def __init__(self, server, name, seed):
        self.http = httpx.Client(base_url=server.url, timeout=120, trust_env=False)
        self.name = name
        self.random = random.Random(f"{seed}/{name}")
        self.statuses = Counter()
        self.datasets = []
        self.models = []
        self.deleted = []
        first = server.train(CARS, **RECIPE)["id"]
        answer(self.http.put(f"/aliases/{name}", json={"model": first}))
        # More than one after a change whose answer was lost, which may or may not have happened.
        self.alias_targets = {first}

    def run(self, done):
        actions = {
            self.predict: 12,
            self.predict_file: 2,
            self.read: 3,
            self.upload: 2,
            self.train: 2,
            self.train_from_form: 1,
            self.promote: 1,
            self.cancel: 0.3,
            self.prune: 4,
        }
        with closing(self.http):
            while not done.is_set():
                [action] = self.random.choices(list(actions), list(actions.values()))
                try:
                    action()
                except httpx.TransportError:
                    self.statuses["no answer"] += 1
                    time.sleep(0.1)

    def send(self, method, path, *expected, **request):
        response = self.http.request(method, path, **request)
        self.statuses[response.status_code] += 1
        assert response.status_code in expected, (method, path, response.text)
        return response

    def predict(self):
        rows = [ROW] * self.random.choice([1, 1, 1, 1000])
        self.send("POST", f"/models/{self.name}/predict", 200, json={"rows": rows})

    def predict_file(self):
        route = self.random.choice(["predict", "score"])
        self.send("POST", f"/models/{self.name}/{route}", 200, content=CARS)

    def read(self):
        paths = ["/models", "/datasets", "/metrics", *self.promised()]
        paths += [f"/models/{id}/mse-history" for id in self.models]
        self.send("GET", self.random.choice(paths), 200)

    def upload(self):
        self.datasets.append(self.send("POST", "/datasets", 201, content=CARS).json()["id"])

    def train(self):
        if self.datasets:
            estimator = SLOW if self.random.random() < 0.2 else {"kind": "linear"}
            dataset = self.random.choice(self.datasets)
            self.submit(json={**RECIPE, "dataset": dataset, "estimator": estimator})

    def train_from_form(self):
        self.submit(files={"file": CARS}, data=RECIPE)

    def submit(self, **request):
        wait = {"wait": self.random.choice([0, 0.2])}
        response = self.send("POST", "/models", 201, 202, 429, params=wait, **request)
        if response.is_success:
            self.models.append(response.json()["id"])

    def promote(self):
        if self.models:
            model = self.random.choice(self.models)
            before = set(self.alias_targets)
            self.alias_targets.add(model)
            response = self.send("PUT", f"/aliases/{self.name}", 200, 409, json={"model": model})
            self.alias_targets = {model} if response.is_success else before

    def cancel(self):
        if self.models:
            self.send("POST", f"/models/{self.models[-1]}/cancel", 200, 409)

    def prune(self):
        for kind, ids in (("datasets", self.datasets), ("models", self.models)):
            if len(ids) > MAX_KEPT:
                # Forgotten first: if the answer is lost, nothing is promised either way.
                id = ids.pop(self.random.randrange(len(ids)))
                if self.send("DELETE", f"/{kind}/{id}", 204, 409).is_success:
                    self.deleted.append(f"/{kind}/{id}")
                else:
                    ids.append(id)

    def promised(self):
        return [f"/datasets/{id}" for id in self.datasets] + [f"/models/{id}" for id in self.models]


@contextmanager
def traffic(server, seed, count=3):
    """Any answer that a client does not expect, a 5xx among them, is raised on the way out."""
    clients = [Client(server, f"client-{index}", seed) for index in range(count)]
    done = threading.Event()
    with ThreadPoolExecutor(count) as threads:
        running = [threads.submit(client.run, done) for client in clients]
        try:
            yield clients
        finally:
            done.set()
    assert " ERROR " not in server.output(), server.output()
    for future in running:
        future.result()
    print("\nAnswers:", dict(sum((client.statuses for client in clients), Counter())))
