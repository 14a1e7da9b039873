from concurrent.futures import ThreadPoolExecutor

import pytest

from app.errors import Conflict, InvalidInput, NotFound, OrdinateError, QueueFull
from app.store import queue
from app.store.queue import Idempotency, Superseded


def stored_files(store, folder):
    return list((store.files.local_root / folder).glob("*"))


def own_table(store):
    path = store.scratch.new_path()
    path.write_bytes(b"rows")
    return path


def test_jobs_are_claimed_oldest_first_and_once(store, submit):
    ids = [submit().id for _ in range(12)]
    assert store.queue.claim("a").id == ids[0]
    with ThreadPoolExecutor(4) as threads:
        claims = list(threads.map(store.queue.claim, "abcd" * 4))
    assert sorted(job.id for job in claims if job) == sorted(ids[1:])


def test_a_lapsed_lease_is_reclaimed_and_its_old_owner_can_change_nothing(
    store, submit, model, monkeypatch
):
    entry = submit()
    monkeypatch.setattr(queue, "LEASE_SECONDS", -1)
    lost = store.queue.claim("dead")
    store.queue.reclaim_lapsed()
    current = store.queue.claim("alive")
    assert (current.id, current.attempt) == (entry.id, 2)

    assert not store.queue.report(lost, 0.5, "{}")
    store.queue.fail(lost, OrdinateError("late", "Late."))
    store.queue.record_crash(lost, "late")
    with pytest.raises(Superseded):
        store.queue.publish(lost, model)
    assert (store.models.get(entry.id).status, stored_files(store, "models")) == ("running", [])

    store.queue.publish(current, model)
    assert store.models.load(store.models.get(entry.id))[0].report == model.report


def test_a_renewed_lease_is_kept(store, submit, monkeypatch):
    entry = submit()
    with monkeypatch.context() as patch:
        patch.setattr(queue, "LEASE_SECONDS", -1)
        job = store.queue.claim("a")
    store.queue.renew(job)
    store.queue.reclaim_lapsed()
    assert store.models.get(entry.id).status == "running"


def test_release_frees_only_its_owners_jobs(store, submit):
    mine = submit()
    theirs = submit()
    store.queue.claim("me")
    store.queue.claim("them")
    store.queue.release("me")
    assert [store.models.get(entry.id).status for entry in (mine, theirs)] == ["queued", "running"]


def test_only_crashes_count_towards_the_third_try(store, submit):
    entry = submit()
    for _ in range(5):
        store.queue.claim("a")
        store.queue.release("a")
    statuses = []
    for _ in range(3):
        store.queue.record_crash(store.queue.claim("a"), "SIGSEGV(-11)")
        statuses.append(store.models.get(entry.id).status)
    assert statuses == ["queued", "queued", "failed"]
    assert "SIGSEGV" in store.models.get(entry.id).error_message


@pytest.mark.parametrize("ending", ["publish", "fail", "cancel", "delete"])
@pytest.mark.parametrize("has_own_rows", [True, False])
def test_a_job_takes_its_own_rows_with_it_but_never_a_dataset(
    store, dataset, submit, model, ending, has_own_rows
):
    submit(own_table(store) if has_own_rows else dataset.id)
    job = store.queue.claim("a")
    {
        "publish": lambda: store.queue.publish(job, model),
        "fail": lambda: store.queue.fail(job, OrdinateError("diverged", "It diverged.")),
        "cancel": lambda: store.queue.cancel(job.id),
        "delete": lambda: store.models.delete(job.id),
    }[ending]()
    assert stored_files(store, "datasets") == [store.files.local_root / dataset.file]
    assert not store.queue.report(job, 1, "{}")


def test_a_refused_or_repeated_order_leaves_no_file(store, submit):
    first = submit(idempotency=Idempotency("key", "same"))
    assert submit(own_table(store), Idempotency("key", "same"), capacity=1).id == first.id
    with pytest.raises(InvalidInput, match=first.id):
        submit(own_table(store), Idempotency("key", "other"))
    with pytest.raises(QueueFull):
        submit(own_table(store), capacity=1)
    with pytest.raises(NotFound):
        submit("absent")
    assert len(stored_files(store, "datasets")) == len(store.models.page(10, None)) == 1


def test_a_dataset_stays_while_a_job_needs_it(store, dataset, submit):
    entry = submit()
    with pytest.raises(Conflict, match=entry.id):
        store.datasets.delete(dataset.id)
    store.queue.cancel(entry.id)
    store.datasets.delete(dataset.id)
    assert stored_files(store, "datasets") == []
