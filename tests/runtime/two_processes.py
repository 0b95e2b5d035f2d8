"""Run by test_sharding.py in a network namespace: two processes fit, then one is killed."""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

ADDRESS = "127.0.0.1:29400"
SET_INTERFACE_FLAGS, UP = 0x8914, 1


def work(folder, process):
    import jax

    jax.distributed.initialize(
        ADDRESS,
        num_processes=2,
        process_id=process,
        coordinator_bind_address=ADDRESS,
        cluster_detection_method="deactivate",
        heartbeat_timeout_seconds=20,
        shutdown_timeout_seconds=5,
    )
    import ppl_topics as pt

    own = pt.read_corpus(folder / "corpus.npz").subset([slice(9), slice(9, None)][process])
    mesh = jax.make_mesh((jax.device_count(),), ("documents",))
    pt.fit(pt.LDA(3), own, max_steps=6, tol=0, mesh=mesh).save(folder / f"fit{process}.npz")

    unequal_parts(folder, process, mesh)

    def announce(_):
        print("training", flush=True)

    pt.fit(pt.LDA(3), own, max_steps=10**9, tol=0, mesh=mesh, callback=announce, callback_at=[8])


def unequal_parts(folder, process, mesh):
    """Calls in which the processes would part ways, if each decided by what it has itself."""
    import ppl_topics as pt

    own = pt.read_corpus(folder / "large.npz").subset([slice(1500), slice(1500, None)][process])
    steps, found = [], {}
    watching = {"callback": lambda fit: steps.append(len(fit.history)), "callback_at": [3]}
    fit = pt.fit(pt.PLSA(16), own, mesh=mesh, start="random", **watching if process else {})
    found["default tol"] = [fit.status, fit.settings["tol"], fit.history.objective.tolist()]
    found["shares"], found["own shares"] = (
        fit.topic_shares.tolist(),
        (fit.doc_lengths @ fit.doc_topic).tolist(),
    )
    assert steps == [3] * process

    few = own.subset(slice(9))
    halved = pt.Corpus.from_counts(few.counts / (1 + process), few.vocabulary)
    found["start"] = pt.fit(pt.LDA(3), halved, max_steps=1, mesh=mesh).settings["start"]
    renamed = pt.Corpus.from_counts(few.counts, few.vocabulary[:: 1 - 2 * process])
    for name, corpus, options in [
        ("fractions", halved, {"method": pt.ParallelGibbs()}),
        ("seed", few, {"seed": process}),
        ("vocabulary", renamed, {}),
    ]:
        try:
            pt.fit(pt.LDA(3), corpus, mesh=mesh, **options)
        except pt.InputError as error:
            found[name] = str(error)
    (folder / f"found{process}.json").write_text(json.dumps(found))


def supervise(folder):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en"))] == []
    socket.sethostname("localhost")
    with socket.socket() as control:
        fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sH14x", b"lo", UP))
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    environment |= {"JAX_NUM_CPU_DEVICES": "1", "JAX_PLATFORMS": "cpu"}
    survivor, victim = (
        subprocess.Popen(
            [sys.executable, __file__, folder, process], env=environment, stdout=subprocess.PIPE
        )
        for process in "01"
    )
    try:
        assert all(b"training\n" in process.stdout for process in (survivor, victim))
        victim.kill()
        (folder / "survivor_status").write_text(str(survivor.wait(timeout=120)))
    finally:
        survivor.kill()
        victim.kill()


if __name__ == "__main__":
    if len(sys.argv) == 3:
        work(Path(sys.argv[1]), int(sys.argv[2]))
    else:
        supervise(Path(sys.argv[1]))
